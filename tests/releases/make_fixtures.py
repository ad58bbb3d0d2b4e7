"""Pins a release: runs it on simulated bees, and keeps what it wrote in a folder named for its version.

    PYTHONPATH=tests python tests/releases/make_fixtures.py COMMAND...

COMMAND runs that release's `beepi`. It needs ffmpeg, mosquitto, and the right to make WORK.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import av
from support.broker import Broker, wait_until
from support.rtsp import encode, rtsp_camera

COMMAND = sys.argv[1:]
WORK = Path("/srv/bees")  # records hold absolute paths, so this one says nothing of the machine
KEPT = ("*.toml", "*-password", "message.json", "box", "fleet", "archive", "archive.db", "model", "crops")
LEFT_OUT = ("*.lock", "report.html", "trees-*")

BOX = """\
hive = "garden-1"
data_dir = "box"

[camera]
source = "{source}"
seconds = {seconds}

[schedule]
every_seconds = 0.1

[power]
budget_wh_per_day = 100000
board = "pi4"
sensor = "none"

[mqtt]
port = {port}
"""

FLEET = """\
data_dir = "fleet"

[mqtt]
port = {port}
"""

EVERY_KEY = """\
hive = "Wiese/Süd"
data_dir = "meadow"

[camera]
source = "simulated"
seconds = 3
fps = 20
width = 640
rotation = 180
focus_metres = 0.3

[clips]
quota_gb = 0.5

[view]
bee_length = 40
entrance = [130, 110, 510, 110]
hive_side = "top"
mask = [[0, 0, 320, 480], [[320, 0], [640, 0], [640, 400], [320, 480]]]
model = "./model"
tier1 = "mog2"

[schedule]
every_seconds = 600
hours = "06:00-18:00"

[power]
budget_wh_per_day = 200
battery_command = "echo 93"
halt = true
sensor = "none"
board = "pi5"
idle_watts = 2.5
cpu_watts = 1.5
camera_watts = 1.0
halted_watts = 0.02

[web]
host = "127.0.0.1"
port = 8099
password_file = "web-password"
names = ["hive.lan"]

[mqtt]
port = {port}
host = "127.0.0.1"
tls = true
ca_file = "ca.pem"
username = "beepi"
password_file = "mqtt-password"
version = "3.1.1"
write_only = true
topic = "apiary/{{hive}}"
format = "record"
discovery = true
discovery_prefix = "house"
"""

# These cannot stand beside `hours` and `battery_command`.
OTHER_KEYS = """\
data_dir = "meadow"
hive = "equator"

[camera]
source = "simulated"
seconds = 1

[schedule]
latitude = 0.3
longitude = 32.6

[power]
battery = "no-such-battery"
sensor = "none"
"""

SETTINGS = """\
[hives.roof]
bee_length = 20
fps = 25
entrance = [65, 55, 255, 55]
hive_side = "top"
mask = [[0, 0, 320, 220]]
timezone = "America/New_York"
"""

CLIPS = {  # by the second of the simulation at which each starts
    "orchard-2026-06-01_10-00-00.mp4": 0,
    "orchard-2026-06-01_10-15-00.mp4": 8,
    "roof@2026-06-01@11-55-00.mp4": 16,
    "swarm.mp4": 24,
}


def beepi(*arguments):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=WORK, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def running(*arguments):
    with subprocess.Popen([*COMMAND, *arguments], cwd=WORK) as process:
        try:
            yield
        finally:
            process.terminate()


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], cwd=WORK, check=True)


def write(name, text):
    (WORK / name).write_text(text, encoding="utf-8")


def has_rows(database, query):
    with closing(sqlite3.connect(WORK / database)) as connection:
        try:
            return connection.execute(query).fetchone()
        except sqlite3.OperationalError:  # no such table yet
            return False


def make_clips():
    beepi("demo", "--seconds", 32)
    (WORK / "archive" / "converted").mkdir(parents=True)
    for name, start in CLIPS.items():
        small = ("-vf", "scale=320:240", "-crf", 30, "-bf", 0)
        ffmpeg("-ss", start, "-t", 8, "-i", "demo/hive.mp4", *small, f"archive/{name}")
    first = Path(next(iter(CLIPS)))
    ffmpeg("-i", f"archive/{first}", "-crf", 30, f"archive/converted/{first.stem}_rotated.mkv")


def make_model_and_crops():
    beepi("train", "rf", "--crops", 400, "--minutes", 0.01, "--out", "model")
    beepi(
        "harvest", *(f"archive/{name}" for name in CLIPS), "--out", "crops", "--crops", 3, "--bee-length", 20
    )


def make_archive():
    """With a model of its own, which no later release replaces. A rerun supersedes roof's first row."""
    write("hives.toml", SETTINGS)
    count = ("count", "archive", "--db", "archive.db", "--model", "./model")
    beepi(*count)
    beepi(*count, "--settings", "hives.toml")


def make_box(absent_port):
    """One capture keeps a clip, seven settle the bee length, and the last finds the database locked."""
    with av.open(WORK / "archive" / "swarm.mp4") as clip:
        pictures = encode([frame.to_ndarray(format="bgr24") for frame in clip.decode(video=0)])
    with rtsp_camera(pictures, "bee:simulated") as address:
        config = BOX.format(source=f"rtsp://bee:simulated@{address}/hive", seconds=1, port=absent_port)
        write("box.toml", config + "[view]\nbee_length = 20\n")
        beepi("run", "--config", "box.toml", "--captures", 1)
    write("box.toml", BOX.format(source="simulated", seconds=10, port=absent_port))
    beepi("run", "--config", "box.toml", "--captures", 7)
    with closing(sqlite3.connect(WORK / "box" / "beepi.db")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        with running("run", "--config", "box.toml", "--captures", "1"):
            unsaved = WORK / "box" / "unsaved"
            wait_until(lambda: any('"ok"' in path.read_text() for path in unsaved.glob("*.json")))


def make_message(broker):
    tls_port = Broker(WORK).port
    write("every-key.toml", EVERY_KEY.format(port=tls_port))
    write("other-keys.toml", OTHER_KEYS)
    write("mqtt-password", "simulated\n")
    write("web-password", "simulated\n")
    beepi("power", "--config", "other-keys.toml")
    broker.start(password="simulated", tls=True, more=f"listener {tls_port} 127.0.0.1")
    next_message = broker.subscribe("apiary/+/counts")
    beepi("run", "--config", "every-key.toml", "--captures", 1)
    (WORK / "message.json").write_bytes(next_message().payload)
    broker.stop()


def make_fleet(broker):
    """A copy of the box sends its backlog, and then comes a record as a newer box might send it."""
    write("fleet.toml", FLEET.format(port=broker.port))
    (WORK / "fleet").mkdir()
    shutil.copytree(WORK / "box", WORK / "copy" / "box")
    shutil.copy(WORK / "box.toml", WORK / "copy")
    newer = json.loads((WORK / "message.json").read_bytes()) | {"id": "newer", "hive": "newer", "hornets": 3}
    broker.start()
    with running("collect", "--config", "fleet.toml"):
        wait_until(lambda: has_rows("fleet/beepi.db", "SELECT 1 FROM state WHERE value LIKE '%/counts%'"))
        beepi("run", "--config", "copy/box.toml", "--captures", 1)
        broker.publish("beepi/newer/counts", json.dumps(newer))
        wait_until(lambda: has_rows("fleet/beepi.db", "SELECT 1 FROM extra_keys"))


def main():
    target = Path(__file__).parent / beepi_version()
    if target.exists():
        sys.exit(f"{target} is pinned already")
    WORK.mkdir()
    try:
        with closing(Broker(WORK)) as broker:
            make_clips()
            make_model_and_crops()
            make_archive()
            make_box(broker.port)
            make_message(broker)
            make_fleet(broker)
        kept = {path.name for pattern in KEPT for path in WORK.glob(pattern)}
        left_out = shutil.ignore_patterns(*LEFT_OUT)

        def ignore(folder, names):
            return set(names) - kept if Path(folder) == WORK else left_out(folder, names)

        shutil.copytree(WORK, target, ignore=ignore)
    finally:
        shutil.rmtree(WORK)


def beepi_version():
    return subprocess.check_output([*COMMAND, "--version"], text=True).split()[-1]


if __name__ == "__main__":
    main()
