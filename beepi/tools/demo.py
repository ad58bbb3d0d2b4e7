"""One capture of the simulated hive, with files left to look at."""

import shutil
import time
import tomllib
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from beepi.config.file import Config
from beepi.counting.destinations import VIDEO, OutputKind, check_destinations
from beepi.counting.mp4 import write_mp4
from beepi.counting.outputs import Outputs
from beepi.errors import OutputError
from beepi.records.queries import list_hives
from beepi.records.reading import read_only
from beepi.records.record import Origin, Record
from beepi.records.store import Store
from beepi.service.capture import Capturer
from beepi.service.clips import clip_name
from beepi.service.counting import Counting
from beepi.service.orders import Capture, Order, capture_settings
from beepi.service.record_writer import RecordWriter
from beepi.sources.simulated import BEE_LENGTH, ENTRANCE, SimulatedHive, Truth
from beepi.system.files import os_errors, staged, write_whole
from beepi.tools.demo_history import HISTORY_ID, in_daylight, last_swarm, made_up_history

_CONFIG = f"""# The demo's box. Try: beepi serve, beepi run or beepi status, with --config and this file.
hive = "demo"
data_dir = "."

[camera]
source = "simulated"

[view]
bee_length = {BEE_LENGTH}  # pixels
entrance = [{ENTRANCE.x0}, {ENTRANCE.y0}, {ENTRANCE.x1}, {ENTRANCE.y1}]
hive_side = "{ENTRANCE.hive_side}"
"""


def _is_a_demos(database: Path) -> bool:
    """Made-up records must not get among a real hive's."""
    with read_only(database) as connection:
        hives = [hive.name for hive in list_hives(connection)]
    return not hives or "demo" in hives


_DEMOS_DATABASE = OutputKind("a demo's database", _is_a_demos)


@dataclass(frozen=True)
class DemoResult:
    record: Record
    truth: Truth
    database: Path
    annotated: Path
    clip: Path
    config: Path


def run_demo(folder: Path, seconds: float, seed: int) -> DemoResult:
    with os_errors(f"{folder}: cannot create this folder"):
        folder.mkdir(parents=True, exist_ok=True)
    annotated, clip, config_path = folder / "annotated.mp4", folder / "hive.mp4", folder / "beepi.toml"
    settings = tomllib.loads(_CONFIG)
    settings["camera"]["seconds"] = seconds
    config = Config.model_validate(settings | {"data_dir": folder})
    check_destinations([(annotated, VIDEO), (clip, VIDEO), (config.database, _DEMOS_DATABASE)])
    hive = SimulatedHive(seconds, seed=seed)
    with hive.open() as stream, staged(clip) as draft:
        write_mp4(draft, (frame.to_bgr() for frame in stream.frames), stream.size, stream.fps)
    with os_errors(folder), closing(RecordWriter(config)) as record_writer:
        counting = _DemoCounting(config, hive, Outputs(annotate=annotated), clip, seed)
        record = _DaytimeCapturer(config, counting, record_writer).capture()
        if not config_path.exists():  # it may hold what someone saved from the page
            write_whole(config_path, _CONFIG)
    if record.status == "failed":
        raise OutputError(record.reason)
    with Store(config.database) as store:
        store.add_all(counting.later)
    return DemoResult(record, hive.truth(), config.database, annotated, clip, config_path)


class _DaytimeCapturer(Capturer):
    """Bees that flew at night would spoil the made-up day."""

    def _origin(self, when: float) -> Origin:
        return super()._origin(in_daylight(when))


class _DemoCounting(Counting):
    """The service's own, with known bees, an annotated video, a clip as if from a camera, and a past."""

    def __init__(self, config: Config, hive: SimulatedHive, outputs: Outputs, clip: Path, seed: int) -> None:
        super().__init__(capture_settings(config), lambda *_: hive, outputs)
        self._config, self._clip, self._seed = config, clip, seed
        self.later: list[Record] = []
        """The made-up rows that follow the capture. Health and `status` go by the order of the rows."""

    def capture(self, order: Order) -> Capture:
        capture, now = super().capture(order), time.time()
        swarm_clip = self._keep_clip(datetime.fromtimestamp(last_swarm(now), UTC))
        history = made_up_history(capture.measurement, now, swarm_clip, self._seed)
        self.later = [record for record in history if str(record.started_at) > order.started_at]
        with Store(self._config.database) as store:
            store.delete_simulated(HISTORY_ID)
            store.add_all(history[: len(history) - len(self.later)])
        return capture._replace(clip=self._keep_clip(datetime.fromisoformat(order.started_at)))

    def _keep_clip(self, started_at: datetime) -> str:
        name = clip_name(self._config.hive, started_at)
        self._config.clips_dir.mkdir(exist_ok=True)
        shutil.copyfile(self._clip, self._config.clips_dir / name)
        return name
