"""`beepi run` as a real process, and what /proc says of it."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from beepi.records.reading import has_table, read_only
from support.clips import noise, write_clip

FAKE_CAMERA = Path(__file__).parent / "fake_camera"


class Box:
    """A folder with a configuration, a tiny clip and the data, and a service that runs on them."""

    def __init__(self, folder):
        self.folder, self.config, self.data = folder, folder / "beepi.toml", folder / "data"
        self.database, self.process, self.log = self.data / "beepi.db", None, []
        self.clip = write_clip(folder / "tiny.mp4", noise(frames=4))
        self.set_camera("ok")
        self.configure()

    def configure(self, hive="garden", **changes):
        """Each change is a section's keys, such as `schedule={"every_seconds": 1}`."""
        sections = {
            "camera": {"source": str(self.clip), "seconds": 0.2},
            "clips": {"quota_gb": 0},
            "view": {"bee_length": 16},
            "schedule": {"every_seconds": 0.05},
        }
        lines = [f'hive = "{hive}"', 'data_dir = "data"']
        for name in sections | changes:
            keys = sections.get(name, {}) | changes.get(name, {})
            keys = {key: value for key, value in keys.items() if value is not None}
            lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
        self._write(self.config, "\n".join(lines))

    def set_camera(self, behaviour):
        self._write(self.folder / "camera", behaviour)

    def start(self, *arguments, prelude="", **environment):
        """`prelude` is Python that runs first, to shorten a time limit."""
        program = f"{prelude}\nfrom beepi.cli import main; main()"
        paths = os.pathsep.join(filter(None, [str(FAKE_CAMERA), os.environ.get("PYTHONPATH")]))
        self.process = subprocess.Popen(
            [sys.executable, "-c", program, "run", "--config", self.config, *map(str, arguments)],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONPATH": paths, "FAKE_CAMERA": str(self.folder / "camera")} | environment,
        )
        self.log = []
        self._reader = threading.Thread(target=self._read, args=(self.process.stderr, self.log), daemon=True)
        self._reader.start()
        return self

    def wait(self):
        """The exit status. The log ends only when the child has gone too."""
        status = self.process.wait(120)
        self._reader.join(30)
        assert not self._reader.is_alive(), "the counting process outlived the service"
        return status

    def kill(self):
        if self.process:
            self.process.kill()
            self.wait()

    def logged(self, words):
        return sum(words in line for line in self.log)

    def rows(self, status=None):
        with read_only(self.database) as connection:
            rows = has_table(connection, "counts") and connection.execute(
                "SELECT * FROM counts ORDER BY rowid"
            )
            return [dict(row) for row in rows or [] if status in (None, row["status"])]

    def children(self):
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def usage(self):
        """Summed over the service's processes."""
        total = dict.fromkeys(("megabytes", "peak_megabytes", "threads", "descriptors", "cpu_seconds"), 0)
        for pid in (self.process.pid, *self.children()):
            with suppress(OSError, KeyError):  # it has just ended
                folder = Path(f"/proc/{pid}")
                status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
                total["megabytes"] += int(status["VmRSS"].split()[0]) * 1024 / 1e6
                total["peak_megabytes"] += int(status["VmHWM"].split()[0]) * 1024 / 1e6
                total["threads"] += int(status["Threads"])
                total["descriptors"] += len(list((folder / "fd").iterdir()))
                total["cpu_seconds"] += time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid
        return total

    def _write(self, path, text):
        (self.folder / "draft").write_text(text)
        (self.folder / "draft").replace(path)

    @staticmethod
    def _read(stream, log):
        with stream:
            for line in stream:
                log.append(line)
