"""Escapes that keep users' text from steering a terminal."""

_JOINERS = "\u200c\u200d"


def harmless(text: str, keep: str = "") -> str:
    """Escapes whatever could move the cursor, reorder a line or hide in it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep + _JOINERS else escaped(c) for c in text)


def escaped(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:  # How Python holds a byte that is not UTF-8.
        return f"\\x{code - 0xDC00:02x}"
    return ascii(character)[1:-1] if character in "\t\n\r" else f"\\u{{{code:x}}}"
