"""What live cameras share: reading on a thread, the end of a capture, and a recording that may fail."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from typing import cast

from beepi.errors import SourceError
from beepi.sources.base import Stream
from beepi.system.files import cause_of
from beepi.vision.frame import Frame

QUEUE_BYTES = 12 << 20


@dataclass
class Recording:
    """Where a camera writes its clip. A camera notes a failure here, and goes on giving frames."""

    path: Path
    max_bytes: int
    fault: str | None = None

    def fail(self, cause: Exception | str) -> None:
        self.fault = self.fault or (
            cause_of(cause) if isinstance(cause, OSError) else str(cause) or repr(cause)
        )

    def goes_on(self) -> bool:
        with suppress(OSError):  # not written yet
            if self.path.stat().st_size > self.max_bytes:
                self.fail("the clip is larger than the quota or the free space")
        return not self.fault

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fail(error)


@contextmanager
def live_stream(stream: Stream, seconds: float) -> Iterator[Stream]:
    """The first `seconds` of a stream, whose generator of frames ends by raising SourceError, if at all.

    The counter works in bursts and a camera does not wait, so a thread reads ahead. When its queue is
    full the camera drops frames, which shows in their times.
    """
    with closing(cast(Generator[Frame, None, None], stream.frames)) as frames:
        first = next(frames)
        queue: Queue[Frame | Exception | None] = Queue(max(2, QUEUE_BYTES // (first.y.size * 3 // 2)))
        stop = threading.Event()

        def read() -> None:
            frame = first
            try:
                while frame.time + 1.5 / stream.fps <= seconds and not stop.is_set():
                    queue.put(frame := next(frames))
            except SourceError as error:
                reached = frame.time + 1 / stream.fps
                stream.faults.append(f"the stream ended at {reached:.1f} s of {seconds:g} s: {error}")
            except Exception as error:
                queue.put(error)
            finally:
                queue.put(None)

        def deliver() -> Iterator[Frame]:
            yield first
            while (item := queue.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item

        stream.frames, stream.expected_frames = deliver(), max(1, round(seconds * stream.fps))
        reader = threading.Thread(target=read, name="camera", daemon=True)
        reader.start()
        try:
            yield stream
        finally:
            stop.set()
            # No time limit: a driver that never returns holds the camera until the process is ended.
            while reader.is_alive():
                while not queue.empty():
                    queue.get()
                reader.join(0.05)
