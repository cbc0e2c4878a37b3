"""Decimal numbers, read as tokenizers reads them.

It turns the digits into a float and then scales that, which rounds twice. The last bit that this
can change decides Unigram's ties, and so the ids.
"""

from __future__ import annotations

import math


def read(written: str) -> float:
    mantissa, _, power = written.lower().partition("e")
    whole, _, fraction = mantissa.lstrip("-").partition(".")
    digits = (whole + fraction).lstrip("0") or "0"
    kept = digits[:20] if int(digits[:20]) < 2**64 else digits[:19]
    exponent = float(power or 0) - len(fraction) + len(digits) - len(kept)
    if abs(exponent) > 308:
        return float(written)
    scale = float(10 ** int(abs(exponent)))
    number = float(int(kept)) * scale if exponent > 0 else float(int(kept)) / scale
    return -number if written.startswith("-") else number


def to_write(number: float) -> float | None:
    """A float whose spelling in JSON is read as `number`."""
    near = (number + steps * math.ulp(number) for steps in (0, 1, -1, 0.5, -0.5, 2, -2))
    return next((other for other in near if read(repr(other)) == number), None)
