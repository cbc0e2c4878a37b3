"""Serves the static site as plain files, under a path, with a mock of the Hub beside it."""

import contextlib
import json
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

PATH, HUB = "/a/course/", "https://huggingface.co/"


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.requests.append(self.path.removeprefix(PATH))
        if server.is_down:
            return self.connection.close()
        if not path.startswith(PATH):
            return self.send_error(404)
        path = self.path = path.removeprefix(PATH)
        if path in server.replaced:
            return self._send(server.replaced[path])
        if path == "settings.js":
            settings = Path(self.directory, path).read_text()
            return self._send(settings.replace(HUB, "hub/"), "text/javascript")
        if found := re.fullmatch(r"hub/api/models/(.+)/tree/main", path):
            names = [name.partition(":") for name in server.hub]
            listing = [{"path": file} for owner, _, file in names if owner == found[1]]
            return self._send(json.dumps(listing)) if listing else self.send_error(401)
        if found := re.fullmatch(r"hub/(.+)/resolve/main/(.+)", path):
            file = server.hub.get(f"{found[1]}:{unquote(found[2])}")
            return self._send(file.read_bytes()) if file else self.send_error(404)
        self.path = f"/{path}"
        return super().do_GET()

    def _send(self, content, kind="application/octet-stream"):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(content.encode() if isinstance(content, str) else content)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder, hub_files):
    """The server has the site's `address`, its `requests`, `replaced` files, and `is_down`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), lambda *each: _Handler(*each, directory=folder))
    server.hub = {
        f"{name.partition(':')[0]}:{beside.name}": beside
        for name, file in hub_files.items()
        for beside in file.parent.iterdir()
        if beside.is_file()
    }
    server.address = f"http://127.0.0.1:{server.server_port}{PATH}"
    server.requests, server.replaced, server.is_down = [], {}, False
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        yield server
        server.shutdown()
