from fractions import Fraction


class H264Encoder:
    def __init__(self, bitrate=None, repeat=True, framerate=None):
        self._running, self._codec, self._origin = False, None, None

    def encode(self, stream, request):
        import av

        frame = av.VideoFrame.from_ndarray(request._packed(stream), format="yuv420p")
        if not self._codec:
            self._codec, self._origin = av.CodecContext.create("libx264", "w"), request._stamp
            self._codec.options = {"preset": "ultrafast", "tune": "zerolatency", "threads": "1"}
            self._codec.width, self._codec.height, self._codec.pix_fmt = frame.width, frame.height, "yuv420p"
            self._codec.time_base, self._codec.framerate = Fraction(1, 1_000_000), 24
        frame.pts = (request._stamp - self._origin) // 1000
        for packet in self._codec.encode(frame):
            self._output.outputframe(bytes(packet), packet.is_keyframe, packet.pts, None, False)

    def stop(self):
        if not self._running:
            raise RuntimeError("Encoder already stopped")
        self._running = False
