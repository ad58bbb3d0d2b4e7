"""A camera on loopback that sends MJPEG over HTTP, at its own pace."""

import hashlib
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
from werkzeug.datastructures import Authorization

FPS = 24
USER, PASSWORD = "admin", "hunter/ü%12"
LOGIN = "admin:hunter%2Fü%2512"
BASIC = 'Basic realm="hive"'
DIGEST = 'Digest realm="a, \\"b\\"", nonce="n0", opaque="o", qop="auth, auth-int"'


def jpeg(image):
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _admits(header, challenge, target):
    given = Authorization.from_header(header)
    if not given or given.username != USER:
        return False
    if "Digest" not in challenge:
        return given.password == PASSWORD

    def hashed(*parts):
        return hashlib.new(
            "sha256" if "SHA-256" in challenge else "md5", ":".join(parts).encode()
        ).hexdigest()

    key = hashed(USER, 'a, "b"', PASSWORD)
    if "-sess" in challenge:
        key = hashed(key, "n0", given.cnonce)
    counted = [given.nc, given.cnonce, "auth"] if "qop" in challenge else []
    right = hashed(key, "n0", *counted, hashed("GET", target))
    return (given.response, given.opaque, given.uri, given.realm) == (right, "o", target, 'a, "b"')


@contextmanager
def mjpeg_camera(
    jpegs, challenge=None, lengths=True, chunked=False, certificate=None, pages=None, silent=False
):
    """Gives the server, with its `host` and the headers of its `requests`.

    `pages` has the status, headers and body of other paths. After the last picture it hangs up, or is silent.
    """

    class Camera(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1" if chunked else "HTTP/1.0"

        def do_GET(self):
            server.requests.append(self.headers)
            self.close_connection = True
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError):
                if challenge and not _admits(self.headers["Authorization"], challenge, self.path):
                    self.answer(401, {"WWW-Authenticate": challenge})
                elif self.path in (pages or {}):
                    self.answer(*pages[self.path])
                else:
                    self.stream()

        def answer(self, status, headers, body=b""):
            self.send_response(status, self.path)  # a camera may repeat the secret
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def stream(self):
            framing = {"Transfer-Encoding": "chunked"} if chunked else {}
            self.answer(200, {"Content-Type": "multipart/x-mixed-replace;boundary=frame", **framing})
            start = time.monotonic()
            for index, picture in enumerate(jpegs):
                time.sleep(max(0, start + index / FPS - time.monotonic()))
                length = b"Content-Length: %d\r\n" % len(picture) if lengths else b""
                for part in b"\r\n--frame\r\n", b"Content-Type: image/jpeg\r\n%s\r\n" % length, picture:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part) if chunked else part)
            if silent:
                self.rfile.read()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.file, certificate.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.host, server.requests = f"127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
