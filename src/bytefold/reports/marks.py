"""What tells a file that bytefold wrote, and so may write again, from the user's own."""

PAGE = '<meta name="generator" content="bytefold">'
SVG = 'data-generator="bytefold"'
PNG = {"Software": "bytefold"}

#: As they stand near the start of a file, by its suffix.
IN_FILES = {
    ".html": PAGE.encode(),
    ".htm": PAGE.encode(),
    ".svg": SVG.encode(),
    ".png": b"tEXtSoftware\0bytefold",
}
