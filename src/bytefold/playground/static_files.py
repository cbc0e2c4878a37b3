"""The files of the page."""

from __future__ import annotations

from importlib.resources import files

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def static_files() -> dict[str, tuple[bytes, str]]:
    """Each one's content and media type, by its path. That of the page itself is empty."""
    static = files("bytefold.playground").joinpath("static")
    found = {"tokens.css": files("bytefold.render").joinpath("tokens.css")}
    for prefix, folder in {"": static, "views/": static.joinpath("views")}.items():
        found |= {prefix + file.name: file for file in folder.iterdir()}
    return {
        path.removesuffix("index.html"): (file.read_bytes(), kind)
        for path, file in found.items()
        if (kind := _TYPES.get(path.rpartition(".")[2]))
    }
