"""A loopback server that takes Apprise's json:// and ntfy:// messages."""

import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Phone:
    """Each path is an address. Those in `refusing` answer with an error, and those in `hanging` never."""

    def __init__(self):
        self.got, self.refusing, self.hanging = defaultdict(list), set(), set()
        self._closed, phone = threading.Event(), self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                name, message = (
                    self.path[1:],
                    json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                )
                if name in phone.hanging:
                    return phone._closed.wait()
                if name not in phone.refusing:
                    phone.got[name].append(message)
                self.send_response(500 if name in phone.refusing else 200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def address(self, name, scheme="json"):
        return f"{scheme}://127.0.0.1:{self._server.server_port}/{name}"

    def titles(self, name):
        return [message["title"] for message in self.got[name]]

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
