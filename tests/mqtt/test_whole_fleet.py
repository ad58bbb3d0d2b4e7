import json
import random
import sqlite3
from contextlib import ExitStack, closing, suppress

import pytest
from support.broker import PATIENCE, wait_until
from support.command import a_record, beepi, database_rows
from support.fleet import Fleet
from support.publishing import Box

from beepi.mqtt import audit, publisher, resending
from beepi.records.collector_state import CollectorState
from beepi.records.reading import read_only
from beepi.records.store import Store
from beepi.records.tallies import Tally, Wanted, answer, take_tally
from beepi.system.clock import utc_text

START, HOUR, DAY = 1_780_272_000, 3600, 86_400  # 1 June 2026
DOCUMENTED_RULES = """
user collector
topic read beepi/+/counts
topic read beepi/+/tally
topic write beepi/+/wanted
user h1
topic readwrite beepi/h1/#
"""


@pytest.fixture
def fleet(tmp_path, broker):
    (tmp_path / "fleet").mkdir()
    fleet = Fleet(tmp_path / "fleet", broker)
    yield fleet
    fleet.kill()


def history(number, every=6 * HOUR, hive="h1"):
    return [a_record(hive=hive, started_at=utc_text(START + n * every)) for n in range(number)]


def collector_state(fleet):
    with read_only(fleet.database) as connection:
        return CollectorState.read(connection)


def wake(box, **settings):
    """As a box that halts: one connection, until nothing is left to send."""
    with box.publisher(discovery=False, **settings) as running:
        assert running.flush(PATIENCE)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_box_that_halts_sends_only_the_days_that_are_missing(box, broker, fleet, version):
    broker.start(acl="topic read #" + DOCUMENTED_RULES)
    counts, wanted = broker.subscribe("beepi/h1/counts"), broker.subscribe("beepi/h1/wanted")
    records = history(400)
    box.store.add_all(records)  # before there was an [mqtt] section
    with Store(fleet.database) as store:
        store.add_all(record for n, record in enumerate(records) if n not in (5, 398))
    wake(box, version=version, username="h1")
    fleet.start(f'version = "{version}"\nusername = "collector"')
    wanted()
    assert collector_state(fleet).shortfalls == {"h1": (2, "2026-06-01")}
    for _ in range(3):
        wake(box, version=version, username="h1")
    wait_until(lambda: collector_state(fleet).gaps(["h1"]) == [])
    assert fleet.ids() == {record.id for record in records}
    last = box.add(started_at=utc_text(START + 200 * DAY))
    wake(box, version=version, username="h1")
    sent = list(iter(lambda: json.loads(counts().payload)["id"], last.id))
    assert sent == [record.id for record in records[4:8] + records[396:]]


def test_a_collector_that_may_not_ask_names_the_command_that_fills_the_gap(box, broker, fleet, tmp_path):
    broker.start(acl=DOCUMENTED_RULES.replace("topic write beepi/+/wanted", ""))
    box.store.add_all(records := history(130))
    with Store(fleet.database) as store:
        store.add_all(records[:124])
    wake(box, username="h1")
    fleet.start('username = "collector"')
    fleet.wait_for_log("refused beepi/h1/wanted")
    missing, unchecked = collector_state(fleet).gaps(["h1", "old"])
    assert "h1: 6 of" in missing and "No tally has come from old," in unchecked
    assert missing in fleet.get("/health")
    (config := tmp_path / "box.toml").write_text('data_dir = "."\n[mqtt]')
    command = missing.split(": beepi ")[1].split()
    assert "Queued 6 records" in beepi(*command, "--config", config).stdout
    assert "Queued 0 records" in beepi(*command, "--config", config).stdout
    wake(box, username="h1")
    fleet.wait_for_log("no record is missing any more")
    assert len(fleet.ids()) == 130


def test_the_last_tally_before_a_halt_covers_the_last_capture(box, broker):
    broker.start()
    with box.publisher() as running:
        for record in history(3):
            box.add(running, started_at=record.started_at)
            box.wait_until_sent()
        assert running.flush(PATIENCE)
    [sums] = Tally.model_validate_json(broker.subscribe("beepi/h1/tally")().payload).hives
    assert sums.periods["2026-06-01"].rows == 3


def test_nonsense_on_either_topic_is_passed_over(box, broker, fleet, caplog):
    broker.start()
    fleet.start()
    fleet.publish(["{", '{"hives": [{"hive": 1}]}'], topic="beepi/h1/tally")
    fleet.wait_for_log("it is no tally")
    box.store.add_all(history(3))
    with box.publisher():
        wait_until(lambda: len(fleet.ids()) == 3)
        broker.publish("beepi/h1/wanted", '{"id": "a", "gaps": [3]}')
        wait_until(lambda: "it is no request" in caplog.text)


def converse(boxes, collected, refuses=lambda row: False):
    """Boxes that share a topic and a collector, until it stops asking. Returns each request's rows."""
    checker, resent, tallying = audit.Audit(), [], list(boxes)
    while tallying:
        assert len(resent) < 50
        checker.hear(
            "h/tally", Tally.model_validate_json(take_tally(tallying.pop(0).db.conn).model_dump_json())
        )
        if request := checker.check_next(collected).request:
            wanted = Wanted.model_validate_json(request.payload)
            for store in boxes:
                if store.recall("answered") != wanted.id:
                    resent.append(answer(store, wanted))
                    queued = store.rows("id IN (SELECT record_id FROM outbox)", [])
                    collected.add_all(a_record(**row) for row in queued if not refuses(row))
                    with store.transaction() as connection:
                        connection.execute("DELETE FROM outbox")
                    tallying.append(store)
    return resent


@pytest.fixture
def collected(tmp_path):
    with Store(tmp_path / "collected.db") as store:
        yield store


def test_asking_for_a_refused_row_comes_to_an_end(box, collected):
    box.store.add_all(records := history(200))
    assert converse([box.store], collected, lambda row: row["id"] == records[9].id) == [200, 4, 4]


def test_a_long_history_is_asked_for_in_parts_newest_first(box, collected):
    box.store.add_all(history(24 * 365, HOUR))
    assert converse([box.store], collected) == [3624, 3672, 1464]


def test_rows_that_only_the_collector_has_hide_no_gap(box, collected, tmp_path):
    with Store(tmp_path / "twin.db") as twin:
        box.store.add_all(history(50) + history(5, hive="former name"))
        twin.add_all(history(50, 6 * HOUR + 1))
        converse([box.store, twin], collected)
    assert collected.db.table("counts").count == 105


def test_a_box_that_began_again_and_a_recount_cause_no_request(box, collected):
    collected.add_all(records := history(50))
    box.store.add_all(records[21:39])
    box.store.add(recount := a_record(hive="h1", started_at=records[30].started_at))
    with box.store.transaction() as connection:
        connection.execute("INSERT INTO files (path, record_id) VALUES ('a.mp4', ?)", [recount.id])
    assert converse([box.store], collected) == []


class World:
    """Two boxes, a broker and a collector. Each public method is something that can happen."""

    def __init__(self, folder, broker, fleet, chance):
        self._broker, self._fleet, self._chance = broker, fleet, chance
        self._version = chance.choice(["5", "3.1.1"])
        self._paths = {hive: folder / f"{hive}.db" for hive in ("h1", "h2")}
        self._awake, self._broker_is_up, self._now = {}, False, START

    def capture(self):
        hive = self._chance.choice(list(self._paths))
        with Store(self._paths[hive]) as store:
            for _ in range(self._chance.randint(1, 30)):
                self._now += self._chance.randint(-HOUR, DAY)
                record = a_record(hive=hive, started_at=utc_text(self._now))
                store.add(record, publish=self._chance.random() < 0.7)
        if hive in self._awake:
            self._awake[hive][1].flush(PATIENCE)

    def start_or_halt_a_box(self, hive=None):
        hive = hive or self._chance.choice(list(self._paths))
        if hive in self._awake:
            return self._awake.pop(hive)[0].close()
        with Store(self._paths[hive]) as store:
            running = Box(store, self._broker.port).publisher(hive, version=self._version)
        stack = ExitStack()
        self._awake[hive] = stack, stack.enter_context(running)
        running.flush(PATIENCE)

    def lose_a_box_database(self):
        with Store(self._paths[self._chance.choice(list(self._paths))]) as store:
            store.db.executescript("DELETE FROM outbox; DELETE FROM counts; DELETE FROM state")

    def start_or_lose_the_broker(self):
        self._broker.stop() if self._broker_is_up else self._broker.start()
        self._broker_is_up = not self._broker_is_up

    def start_or_kill_the_collector(self):
        if self._fleet.process:
            self._fleet.kill()
        else:
            self._fleet.start(
                f'version = "{self._version}"', "collecting" if self._broker_is_up else "WARNING"
            )

    def delete_the_fleets_database(self):
        self._fleet.database.unlink(missing_ok=True)

    def lose_the_collectors_folder(self):
        self._fleet.kill()
        for path in self._fleet.database.parent.iterdir():
            path.unlink()

    def damage_the_fleets_database(self):
        self._fleet.kill()
        if (path := self._fleet.database).exists():
            with closing(sqlite3.connect(path)) as connection, suppress(sqlite3.DatabaseError):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            with path.open("r+b") as file:
                file.seek(4096 * self._chance.randrange(path.stat().st_size // 4096 or 1))
                file.write(bytes(4096))

    def _start_everything(self):
        starts = [
            lambda hive=hive: self.start_or_halt_a_box(hive)
            for hive in self._paths
            if hive not in self._awake
        ]
        starts += [] if self._broker_is_up else [self.start_or_lose_the_broker]
        starts += [] if self._fleet.process else [self.start_or_kill_the_collector]
        for start in self._chance.sample(starts, len(starts)):
            start()

    def _halt_the_boxes(self):
        for hive in list(self._awake):
            self.start_or_halt_a_box(hive)


@pytest.mark.parametrize("seed", [0, 1, 2, 5, 11, 30, 45])
def test_the_table_ends_up_whole_whatever_starts_first_or_loses_its_state(
    tmp_path, broker, fleet, monkeypatch, seed
):
    monkeypatch.setattr(resending, "TALLY_SECONDS", 0.2)
    monkeypatch.setattr(publisher, "LONGEST_PAUSE_SECONDS", 0.2)
    chance = random.Random(seed)
    world = World(tmp_path, broker, fleet, chance)
    events = [name for name in vars(World) if not name.startswith("_")]
    events += ["capture", "capture", "start_or_halt_a_box"]
    try:
        for _ in range(2):
            for event in [*chance.choices(events, k=8), "capture"]:
                print(event)
                getattr(world, event)()
            world._start_everything()
            made = {row["id"] for path in tmp_path.glob("h?.db") for row in database_rows(path)}
            wait_until(lambda made=made: made <= fleet.ids())
            assert made and fleet.process.poll() is None
    finally:
        world._halt_the_boxes()
