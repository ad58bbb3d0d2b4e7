import json
import re
import subprocess
import time
from pathlib import Path

import pytest
from support.service import Box

HERE = Path(__file__).parent
PYTHON = HERE.parents[2] / ".real/home-assistant/bin/python"
PATIENCE = 60
# Home Assistant's own complaints: about its surroundings, and about the broker that a test stops.
NOT_OURS = "aiohttp_fast_zlib", "homeassistant.components.network", "mqtt.client", "asyncio"


class HomeAssistant:
    def __init__(self, folder, port):
        self.folder, self._port = folder, port
        folder.mkdir()
        (folder / "configuration.yaml").touch()
        manual = (HERE.parents[2] / "docs/alerts.md").read_text()
        (folder / "automation.yaml").write_text(re.search(r"```yaml\n(.*?)```", manual, re.S)[1])
        (folder / "notifications").touch()

    def start(self):
        command = [PYTHON, HERE / "core.py", self.folder, str(self._port)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.entities()

    def stop(self):
        self._process.communicate(timeout=PATIENCE)

    def entities(self):
        print(file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def notifications(self):
        """What the manual's automation has sent."""
        return [json.loads(line) for line in (self.folder / "notifications").read_text().splitlines()]

    def shows(self, **expected):
        """Waits for these states, and returns every entity."""
        deadline = time.monotonic() + PATIENCE
        while True:
            entities = self.entities()
            states = {key: entities.get(key, {}).get("state") for key in expected}
            if states == expected or time.monotonic() > deadline:
                assert states == expected
                return entities
            time.sleep(0.1)


@pytest.fixture
def home(tmp_path, broker):
    home = HomeAssistant(tmp_path / "home", broker.start().port)
    home.start()
    yield home
    home.stop()
    complaints = re.findall(
        r"^(?:WARNING|ERROR|CRITICAL) (\S+) (.*)", (home.folder / "log").read_text(), re.M
    )
    assert not [text for logger, text in complaints if "garden" in text or not logger.endswith(NOT_OURS)]


@pytest.fixture
def box(tmp_path):
    box = Box(tmp_path)
    yield box
    box.kill()
