"""See sitecustomize.py. All else is real: requests, threads, jobs, controls, closing and the encoder."""

import mmap
import os
import sys
from contextlib import suppress
from itertools import count
from unittest.mock import MagicMock

import libcamera

SIZE, FPS = (1280, 960), 24
REPEATS = 4


def before_import():
    for name in "kms", "pykms", "pidng", "pidng.camdefs", "pidng.core":  # for screens and raw stills
        sys.modules[name] = MagicMock()


def fit(picamera2):
    picamera2.encoders.H264Encoder = picamera2.encoders.LibavH264Encoder
    picamera2.picamera2.DmaAllocator = _memory_allocator(picamera2.allocators.allocator)
    camera = picamera2.Picamera2
    camera._get_raw_modes = lambda _: [{"format": "SRGGB10", "size": SIZE}]
    camera.sensor_modes = [{"size": SIZE, "fps": FPS, "bit_depth": 10, "crop_limits": (0, 0, *SIZE)}]
    _skip_repeats()
    if frames := os.environ.get("ENCODER_FAILS_AFTER"):
        _break(picamera2.encoders.H264Encoder, int(frames))


def _memory_allocator(base):
    class Mapping(base.Sync):
        def __init__(self, allocator, buffer, write):
            self._memory = allocator.memory[buffer]

        def __enter__(self):
            return self._memory

        def __exit__(self, *_):
            pass

    class Allocator(base.Allocator):
        def __init__(self):
            self.sync, self.memory, self._buffers = Mapping, {}, {}

        def allocate(self, streams, use_case):
            self._buffers = {each.stream: [self._new(each) for _ in range(6)] for each in streams}

        def buffers(self, stream):
            return self._buffers[stream]

        def _new(self, stream):
            with os.fdopen(os.memfd_create("frame"), "r+b") as file:
                file.truncate(stream.frame_size)
                luma, planes, offset = stream.stride * stream.size.height, [], 0
                for length in luma, luma // 4, luma // 4:
                    planes.append(plane := libcamera.FrameBuffer.Plane())
                    plane.fd, plane.offset, plane.length = file.fileno(), offset, length
                    offset += length
                buffer = libcamera.FrameBuffer(planes)
                self.memory[buffer] = mmap.mmap(file.fileno(), 0)
            return buffer

    return Allocator


def _skip_repeats():
    """`virtual` shows each picture REPEATS times, so virtual.yaml runs it that much faster."""
    get, numbers = libcamera.CameraManager.get_ready_requests, count()

    def new_requests(manager):
        for request in get(manager):
            if request.status != libcamera.Request.Status.Complete or next(numbers) % REPEATS == 0:
                yield request
            else:
                request.reuse()
                with suppress(RuntimeError):  # the camera has just stopped
                    manager.cameras[0].queue_request(request)

    libcamera.CameraManager.get_ready_requests = new_requests


def _break(encoder_class, frames):
    encode = encoder_class._encode

    def encode_or_fail(encoder, stream, request):
        if encoder.frames_encoded >= frames:
            request.acquire()  # as the real one has, by the time that it fails
            raise OSError(12, os.strerror(12))
        encode(encoder, stream, request)

    encoder_class._encode = encode_or_fail
