"""A running `beepi collect`."""

import subprocess
from contextlib import suppress

from paho.mqtt.publish import multiple

from beepi.errors import OutputError
from beepi.records.reading import read_only
from beepi.web.app import create_app
from support.broker import wait_until
from support.command import BEEPI, a_record

AT = "2026-06-01T10:15:00.000Z"


class Fleet:
    def __init__(self, folder, broker):
        self.broker, self.process, self.sent = broker, None, []
        self.config, self.database, self.log = (folder / name for name in ("fleet.toml", "beepi.db", "log"))

    def start(self, settings="", until="INFO collecting"):
        self.config.write_text(f'data_dir = "."\n[mqtt]\nport = {self.broker.port}\n{settings}')
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*BEEPI, "collect", "--config", self.config], stderr=log)
        self.wait_for_log(until)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log.read_text())

    def publish(self, payloads, topic="beepi/h1/counts", **options):
        multiple([(topic, payload, 1) for payload in payloads], "127.0.0.1", self.broker.port, **options)

    def send(self, number, **options):
        records = [a_record(hive="h1", started_at=AT) for _ in range(number)]
        self.sent += [record.id for record in records]
        self.publish([record.as_json() for record in records] + [records[0].as_json()], **options)

    def check_all_stored(self):
        wait_until(lambda: len(self.ids()) >= len(self.sent))
        assert sorted(self.ids()) == sorted(self.sent)

    def ids(self):
        """Empty while the database is away or damaged."""
        with suppress(OutputError), read_only(self.database) as connection:
            return {row["id"] for row in connection.execute("SELECT id FROM counts")}
        return set()

    def get(self, path):
        response = create_app(self.config).test_client().get(path)
        assert response.status_code == 200
        return response.text
