"""A camera that stays open from one capture to the next, with its clips, its view and its borrowers."""

from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace

from beepi.counting.analyser import LEAST_FRAMES, Analyser, BeeLength
from beepi.counting.bearings import Placement
from beepi.counting.views import Bearings
from beepi.counting.watch import Counted, Watch
from beepi.service.clip_draft import ClipDraft
from beepi.service.locks import is_camera_wanted
from beepi.service.lookout import CameraMoved, Lookout
from beepi.service.orders import QUARTER_HOUR, CaptureSettings, Order
from beepi.sources.base import Source
from beepi.sources.live import Reel
from beepi.vision.finder import OPENING_SECONDS
from beepi.vision.frame import Frame
from beepi.vision.outlook import Glance

CLIP_SECONDS = 30
_ASKING_SECONDS = 0.5  # between looks at whether someone wants the camera


class Watching:
    """`take` gives each capture, until it `is_over`. Between those, `step` keeps up with the camera."""

    def __init__(
        self,
        settings: CaptureSettings,
        analyser: Analyser,
        source: Source,
        reel: Reel,
        length: BeeLength,
        lookout: Lookout,
    ) -> None:
        self._settings, self._analyser, self._reel = settings, analyser, reel
        self.length, self.lookout = length, lookout
        self._watch: Watch | None = None
        self._moved_from: Placement | None = None
        self._steps = self._run(source)
        self._is_reading, self._is_last = True, False
        self._error: Exception | None = None
        self._draft: ClipDraft | None = None
        self._drafts = ExitStack()
        self._clip_window, self._clip_end, self._time = 0, 0.0, 0.0
        # One who had the camera's turn before this began has overstayed.
        self._lends, self._ask_at = not is_camera_wanted(settings.data_dir), 0.0

    @property
    def is_over(self) -> bool:
        return not (self._is_reading or self._has_counted)

    @property
    def next_began(self) -> float | None:
        """On the monotonic clock."""
        return min(self._watch.began.values()) if self._watch and not self.is_over else None

    @property
    def placement(self) -> Placement:
        """Of all its captures: a camera that moves ends the watch."""
        placement = self._moved_from or self.lookout.placement
        assert placement
        return placement

    def take(self, order: Order) -> tuple[Counted, str | None]:
        """With the name of its clip."""
        self._is_last |= not order.goes_on
        if order.record_clip and self._is_reading and not self._draft:
            self._start_clip()
        while self.step():
            pass
        if not (self._watch and self._watch.counted):
            assert self._error
            raise self._error
        counted, clip = self._watch.take(), None
        if self._draft and counted.number >= self._clip_window:
            clip = None if counted.measurement.status == "dark" else self._draft.keep(order.started_at)
            self._drop_draft()
        return counted, clip

    def step(self) -> bool:
        """Counts one frame, unless a capture waits to be taken. An error waits for `take`."""
        if not self._is_reading or self._has_counted:
            return False
        try:
            self._is_reading = next(self._steps, False)
        except Exception as error:
            self._is_reading, self._error = False, error
        return True

    def close(self) -> None:
        self._steps.close()
        self._drop_draft()

    @property
    def _has_counted(self) -> bool:
        return bool(self._watch and self._watch.counted)

    def _run(self, source: Source) -> Generator[bool, None, None]:
        settings, lookout = self._settings, self.lookout
        known, earlier, first = lookout.view, lookout.earlier, lookout.bearings(settings.view)

        def bearings() -> Bearings:
            return known.bearings(settings.view, self.placement.shift) if known else first

        with source.open() as stream:
            seconds = settings.camera.seconds
            counter = self._analyser.counter(stream, self.length.pixels, first, None, earlier, seconds)
            watch = self._watch = Watch(self._analyser, counter, stream, self.length, bearings)
            glance, glanced = None, 0
            for frame in stream.frames:
                known = known or lookout.view  # a first view is known only after its first seconds
                watch.is_ending |= self._is_last or self._should_measure(frame)
                if not watch.wants(frame) or self._gives_way(watch, frame, stream.fps):
                    break
                watch.add(frame)
                self._follow_clip(watch, frame)
                if not glance and watch.number > glanced:
                    glance, glanced = Glance(stream.size), watch.number
                if glance:
                    glance.add(frame)
                if glance and glance.is_complete:
                    self._look(glance, watch, glanced)
                    glance = None
                yield True
        watch.finish()

    def _look(self, glance: Glance, watch: Watch, number: int) -> None:
        """The capture of this number starts again if the camera has moved, and those before it stand."""
        before = self.placement
        try:
            self.lookout.look_again(glance)
        except CameraMoved:
            self._moved_from = before
            watch.finish(before=number)
            raise

    def _should_measure(self, frame: Frame) -> bool:
        """Measuring bees takes the camera afresh, at its full size."""
        return self.length.origin not in ("given", "settled") and frame.time >= QUARTER_HOUR - 1

    def _gives_way(self, watch: Watch, frame: Frame, fps: float) -> bool:
        """To a borrower, as soon as the capture in progress is long enough to count."""
        least = min(max(OPENING_SECONDS, LEAST_FRAMES / fps), self._settings.camera.seconds / 2)
        if not self._lends or watch.seconds_in < least or frame.time < self._ask_at:
            return False
        self._ask_at = frame.time + _ASKING_SECONDS
        return is_camera_wanted(self._settings.data_dir)

    def _start_clip(self) -> None:
        camera = self._settings.camera
        brief = replace(self._settings, camera=replace(camera, seconds=min(camera.seconds, CLIP_SECONDS)))
        self._draft = self._drafts.enter_context(ClipDraft(brief, wanted=True))
        self._clip_window = max(self._watch.number, 0) if self._watch else 0
        self._clip_end, self._reel.recording = self._time + CLIP_SECONDS, self._draft.recording

    def _follow_clip(self, watch: Watch, frame: Frame) -> None:
        self._time = frame.time
        if watch.number > self._clip_window or frame.time >= self._clip_end:
            self._reel.recording = None

    def _drop_draft(self) -> None:
        self._draft = self._reel.recording = None
        self._drafts.close()
