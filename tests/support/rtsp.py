"""A small RTSP camera on loopback: H.264 over TCP, behind a password, as fast as it is read."""

import base64
import re
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction

import av

FPS = 24
_SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=hive\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
    "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:track\r\n"
)
_PAYLOAD = 1400


def encode(images, fps=FPS):
    """Each picture's NAL units, whose header states `fps`."""
    codec = av.CodecContext.create("libx264", "w")
    codec.height, codec.width = images[0].shape[:2]
    codec.pix_fmt, codec.framerate = "yuv420p", fps
    codec.time_base = Fraction(1, fps)
    codec.options = {"preset": "ultrafast", "tune": "zerolatency", "threads": "1", "g": str(FPS)}
    packets = [p for image in images for p in codec.encode(av.VideoFrame.from_ndarray(image, format="bgr24"))]
    return [re.split(b"\0?\0\0\1", bytes(packet))[1:] for packet in packets]


def _payloads(unit):
    if len(unit) <= _PAYLOAD:
        yield unit
        return
    for start in range(1, len(unit), _PAYLOAD):
        flags = (start == 1) << 7 | (start + _PAYLOAD >= len(unit)) << 6
        yield bytes([unit[0] & 0xE0 | 28, flags | unit[0] & 0x1F]) + unit[start : start + _PAYLOAD]


@contextmanager
def rtsp_camera(pictures, login, then_silent=False, stamp_of=lambda index: index / FPS):
    """Gives HOST:PORT. After the last picture it hangs up, or says nothing more."""

    class Session(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                while line := self.rfile.readline():
                    headers = b"".join(iter(lambda: self.rfile.readline().rstrip() + b"\n", b"\n")).decode()
                    if self.answer(line.split()[0], headers):
                        self.play()
                        while then_silent and (line := self.rfile.readline()) and b"TEARDOWN" not in line:
                            pass
                        return

        def answer(self, method, headers):
            allowed = f"Basic {base64.b64encode(login.encode()).decode()}\n" in headers
            body = _SDP if allowed and method == b"DESCRIBE" else ""
            lines = [
                "RTSP/1.0 200 OK" if allowed else "RTSP/1.0 401 Unauthorized",
                re.search(r"CSeq: \d+", headers)[0],
                "Session: 1" if allowed else 'WWW-Authenticate: Basic realm="hive"',
                "Transport: RTP/AVP/TCP;unicast;interleaved=0-1",
                f"Content-Length: {len(body)}",
            ]
            self.wfile.write("\r\n".join([*lines, "", body]).encode())
            return allowed and method == b"PLAY"

        def play(self):
            sequence = 0
            for index, units in enumerate(pictures):
                payloads = [payload for unit in units for payload in _payloads(unit)]
                for number, payload in enumerate(payloads, 1):
                    sequence += 1
                    kind, stamp = 96 | (number == len(payloads)) << 7, 1000 + round(90000 * stamp_of(index))
                    packet = struct.pack("!BBHII", 0x80, kind, sequence & 0xFFFF, stamp, 1) + payload
                    self.wfile.write(struct.pack("!cBH", b"$", 0, len(packet)) + packet)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
