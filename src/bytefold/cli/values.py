"""What can be typed as an option's or an argument's value."""

from __future__ import annotations

import re

import click


def quantity(given: object) -> int:
    """A whole number, perhaps written as 32,000, 32k, 135M or 1.5B."""
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3}){1,5}", str(given), re.ASCII):
        return int(str(given).replace(",", ""))
    written = re.fullmatch(r"(\d{1,19})(?:\.(\d+))?([kmbt]?)", str(given).lower(), re.ASCII)
    if written:
        whole, fraction, unit = written.groups("")
        if len(fraction) <= (zeros := 3 * " kmbt".index(unit or " ")):
            return int(whole + fraction.ljust(zeros, "0"))
    raise click.BadParameter(f"{given!r} is not a whole number such as 32000, 32k or 1.5B")


def share(given: object) -> float:
    """A fraction, perhaps written as 5%."""
    written = str(given)
    try:
        # By its exponent, so that 0.07% is exactly what 0.0007 is.
        return float(f"{written[:-1]}e-2" if written.endswith("%") else written)
    except ValueError:
        raise click.BadParameter(f"{given!r} is not a share such as 5% or 0.05") from None


def price(given: object) -> float:
    """US dollars, perhaps written as $2.50."""
    try:
        return float(str(given).removeprefix("$"))
    except ValueError:
        raise click.BadParameter(f"{given!r} is not a price such as 2.50") from None


def text(given: object) -> str:
    """In an ASCII locale, Python hands over even good UTF-8 as escaped bytes."""
    try:
        return str(given).encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise click.BadParameter(
            "the text is not UTF-8. Read it from a file, with --encoding."
        ) from None


QUANTITY, SHARE, PRICE, TEXT = map(click.types.FuncParamType, (quantity, share, price, text))
QUANTITY.name = "N"
PATH = click.Path(allow_dash=True, readable=False)
