"""Times `beepi collect` on 1,000 simulated boxes, a box's tally, and commands on a million rows."""

import json
import resource
import socket
import struct
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

from bench_page import EVERY, FILL, ROOT  # it also puts tests/ on the path
from support.broker import Broker, wait_until
from support.command import BEEPI

from beepi.records.queries import last_record
from beepi.records.reading import read_only
from beepi.records.record import Record
from beepi.records.store import Store
from beepi.records.tallies import take_tally
from beepi.system.clock import utc_text

BOXES, EACH, LEAST_RATE = 1000, 20, 2000
ROWS, FEW_ROWS, HIVES, MOST_GROWTH_MB = 1_000_000, 50_000, 20, 5
TALLIED_ROWS = 100_000
COMMANDS = "export --format csv", "export --format jsonl", "export --by day", "alerts"
START = 1_750_000_000

# A process's own peak. That from wait4() includes what its parent held when it forked.
PEAK = """import atexit, pathlib, sys, time, beepi.cli
peak = lambda: pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(time.process_time(), peak(), file=sys.stderr))
beepi.cli.main()"""


def packet(kind: int, body: bytes) -> bytes:
    """Written by hand, since 1,000 paho clients would take more CPU than what is measured."""
    size = [len(body)] if len(body) < 128 else [len(body) % 128 | 128, len(body) // 128]
    return bytes([kind, *size]) + body


def text(value: str) -> bytes:
    return struct.pack("!H", len(value)) + value.encode()


def collect(folder: Path, sample: Record) -> bool:
    ids = [str(uuid.uuid4()) for _ in range(BOXES * EACH)]
    packets = []
    for number, record_id in enumerate(ids):
        turn, box = divmod(number, BOXES)
        own = {"id": record_id, "hive": f"box-{box}", "started_at": utc_text(START + turn * EVERY)}
        body = json.dumps(vars(sample) | own).encode()
        packets.append(packet(0x32, text(f"beepi/box-{box}/counts") + struct.pack("!H", turn + 1) + body))

    def stored() -> int:
        with read_only(folder / "beepi.db") as connection:
            return connection.execute("SELECT coalesce(max(rowid), 0) FROM counts").fetchone()[0]

    with ExitStack() as stack:
        broker = Broker(folder).start(more="max_queued_messages 100000")
        stack.callback(broker.close)
        (folder / "fleet.toml").write_text(f'data_dir = "."\n[mqtt]\nport = {broker.port}\n')
        command = [*BEEPI, "collect", "--config", str(folder / "fleet.toml")]
        collector = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE))
        stack.callback(collector.terminate)
        assert collector.stderr and b"collecting" in collector.stderr.readline()
        boxes = []
        for box in range(BOXES):
            boxes.append(stack.enter_context(socket.create_connection(("127.0.0.1", broker.port))))
            boxes[-1].sendall(packet(0x10, text("MQTT") + b"\x04\x02\x00\x00" + text(f"box{box}")))
            assert boxes[-1].recv(4) == b"\x20\x02\x00\x00"
        began = time.perf_counter()
        for number, data in enumerate(packets):
            boxes[number % BOXES].sendall(data)
        with suppress(TimeoutError):
            wait_until(lambda: stored() >= len(ids))
        rate = stored() / (time.perf_counter() - began)
    with read_only(folder / "beepi.db") as connection:
        lost = len(set(ids) - {row[0] for row in connection.execute("SELECT id FROM counts")})
    print(
        f"collect: {len(ids):,} records from {BOXES:,} boxes, {rate:,.0f} a second, {lost} lost", flush=True
    )
    return rate >= LEAST_RATE and not lost


def build(path: Path, rows: int, hives: int = HIVES) -> Path:
    with Store(path) as store:
        store.db.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF")
        with store.db.conn as connection:
            connection.execute(FILL, {"rows": rows, "hives": hives, "every": EVERY, "start": START})
    return path


def tally(database: Path) -> None:
    with read_only(database) as connection:
        began = time.process_time()
        size = len(take_tally(connection).model_dump_json())
    print(
        f"tally: {TALLIED_ROWS:,} rows in {time.process_time() - began:.2f} s and {size:,} bytes", flush=True
    )


def command(database: Path, words: str) -> tuple[float, float]:
    """Its CPU seconds, and its peak in megabytes."""
    with database.with_suffix(".txt").open("wb") as out:
        arguments = [sys.executable, "-c", PEAK, *words.split(), "--db", str(database)]
        result = subprocess.run(arguments, stdout=out, stderr=subprocess.PIPE, check=True)
    seconds, kilobytes = map(float, result.stderr.split()[-2:])
    return seconds, kilobytes / 1000


def main() -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 4 * BOXES), most_files))
    (ROOT / "runs").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "runs") as name:
        folder = Path(name)
        few = build(folder / "few.db", FEW_ROWS)
        with read_only(few) as connection:
            sample = last_record(connection, "hive-01")
        assert sample
        missed = [] if collect(folder, sample) else ["collect"]
        tally(build(folder / "box.db", TALLIED_ROWS, hives=1))
        many = build(folder / "many.db", ROWS)
        for words in COMMANDS:
            (few_seconds, few_mb), (seconds, mb) = command(few, words), command(many, words)
            print(
                f"{words}: {ROWS:,} rows in {seconds:.1f} s of CPU and {mb:.0f} MB;"
                f" {FEW_ROWS:,} rows in {few_seconds:.2f} s and {few_mb:.0f} MB",
                flush=True,
            )
            if words.startswith("export") and mb > few_mb + MOST_GROWTH_MB:
                missed.append(words)
    if missed:
        sys.exit(f"short of target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
