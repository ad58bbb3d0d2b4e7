"""One box under a live systemd, from installation to removal. Each test goes on from the last."""

import json
import shlex
from datetime import UTC, datetime

import pytest
from guest import Guest, git, working_tree

from beepi.power.halt_unit import OWNERS_SECONDS
from beepi.power.halting import BOOT_SECONDS
from beepi.version import __version__

FIRST_RELEASE = "0c6d183"
UNITS = "beepi.service beepi-halt.path beepi-web.service"
CONFIG, DATABASE = "/etc/beepi/beepi.toml", "/var/lib/beepi/beepi.db"
SIMULATED = 'source = "simulated", seconds = 1'
HOUR = 3600

PAGE = """
import json, re, ssl, urllib.parse, urllib.request as http
trusted = ssl.create_default_context(cafile="/etc/beepi/config/web-certificate.pem")
browser = http.build_opener(http.HTTPSHandler(context=trusted), http.HTTPCookieProcessor())
def ask(path, body=None, **headers):
    request = http.Request("https://127.0.0.1:8080" + path, body, headers)
    try:
        return browser.open(request).read().decode()
    except http.HTTPError as refusal:
        return refusal.read().decode()
def token(path):
    return re.search(r'csrf[-_]token"[^>]*?="([^"]+)"', ask(path, Accept="text/html"))[1]
def post(path, body):
    headers = {"X-CSRF-Token": token("/aim"), "Content-Type": "application/json"}
    answer = json.loads(ask(path, json.dumps(body).encode(), **headers))
    assert "error" not in answer, answer
password = open("/etc/beepi/web-password").read().strip()
ask("/login", urllib.parse.urlencode({"password": password, "csrf_token": token("/")}).encode())
"""


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    """Its RTC has lost the date, as a Pi 5's does without a coin cell."""
    guest = Guest(tmp_path_factory.mktemp("guest"))
    try:
        guest.boot(rtc=datetime(2000, 1, 1))
        guest.run("date --set '2030-06-01 08:00:00'")
        yield guest
    finally:
        guest.close()


@pytest.fixture(autouse=True)
def stop_at_a_failure(request):
    if request.session.testsfailed:
        pytest.exit("the later tests need the box as the failed one would have left it", returncode=1)


def configure(box, camera=SIMULATED, every=HOUR, more=""):
    text = (
        f'hive = "first"\ndata_dir = "/var/lib/beepi"\ncamera = {{{camera}}}\n'
        f"schedule.every_seconds = {every}\n{more}\n[view]\nbee_length = 40\n"
    )
    box.run(f"mkdir -p /etc/beepi; printf %s {shlex.quote(text)} > {CONFIG}")


def python(box, code, user="root"):
    return box.run(f"setpriv --reuid {user} python3 -I -c {shlex.quote(code)}")


def rows(box):
    code = f"""
import json, sqlite3
database = sqlite3.connect("{DATABASE}")
database.row_factory = sqlite3.Row
print(json.dumps([dict(row) for row in database.execute("SELECT * FROM counts ORDER BY rowid")]))"""
    return json.loads(python(box, code, user="beepi"))


def next_row(box, before):
    while len(now := rows(box)) == len(before):
        box.run("systemctl is-active beepi; sleep 5")
    return now[len(before)]


def step_to_the_next_capture(box):
    box.run(f"date --set @$(( ($(date +%s) / {HOUR} + 1) * {HOUR} - 5 ))")


def capture(box):
    before = rows(box)
    step_to_the_next_capture(box)
    return next_row(box, before)


def holds(now, before):
    """Every row is there, with every value that it had."""
    return len(now) >= len(before) and all(
        new.items() >= old.items() for new, old in zip(now, before, strict=False)
    )


def running_version(box):
    assert box.run(f"systemctl is-active {UNITS}").split() == ["active"] * 3
    return box.run("beepi --version").split()[-1]


def show(box, unit, key):
    return box.run(f"systemctl show --value --property {key} {unit}")


def on_the_page(box, code):
    box.wait_until("ss -Htln | grep -q :8080")
    return python(box, PAGE + code)


def test_the_first_release_installs_and_captures(box):
    box.send(git("archive", FIRST_RELEASE), "/opt/first")
    configure(box, every=20)
    box.run("/opt/first/scripts/install.sh")
    assert running_version(box) == "0.1.0"
    row = next_row(box, [])
    assert row["status"] == "ok" and row["motions"] > 0, row
    configure(box)
    box.wait_until("journalctl --unit beepi --grep 'new settings'")


def test_an_upgrade_that_fails_after_migrating_is_rolled_back(box):
    before = rows(box)
    box.send(working_tree(), "/opt/broken")
    box.run("sed -i '/^ExecStart=/a ExecStartPost=/bin/false' /opt/broken/systemd/beepi.service")
    output = box.run("/opt/broken/scripts/install.sh", status=1)
    assert "with every row" in output and "the previous version stays" in output
    assert running_version(box) == "0.1.0" and holds(rows(box), before)
    assert len(box.run("ls /opt/beepi/releases").split()) == 1


def test_the_upgrade_keeps_the_data_and_captures(box):
    stored = f"cat {CONFIG} /etc/beepi/web-password; find /var/lib/beepi -name '*.mp4' -exec cksum {{}} +"
    before, files = rows(box), box.run(stored)
    box.send(working_tree(), "/opt/clone")
    box.run("/opt/clone/scripts/install.sh")
    assert running_version(box) == __version__
    assert holds(rows(box), before) and box.run(stored) == files
    row = capture(box)
    assert row["status"] == "ok" and row["motions"] > 0, row


@pytest.mark.parametrize(
    ("unit", "writable"), [("beepi", "/var/lib/beepi"), ("beepi-web", "/etc/beepi/config")]
)
def test_a_unit_is_confined(box, unit, writable):
    pid = show(box, unit, "MainPID")
    status = dict(line.split(":", 1) for line in box.run(f"cat /proc/{pid}/status").splitlines())
    assert status["Uid"].split() == [box.run("id -u beepi")] * 4
    assert [int(status[key], 16) for key in ("CapBnd", "NoNewPrivs", "Seccomp")] == [0, 1, 2]
    folders = "/var/lib/beepi /etc/beepi/config /opt/beepi /home/keeper"
    in_its_view = f"nsenter --mount --target {pid} find {folders} -maxdepth 0 -writable 2> /dev/null"
    assert box.run(f"{in_its_view} || true") == writable


def test_the_page_saves_after_the_link_to_the_configuration_was_replaced(box):
    box.run(f"sed -i s/first/second/ {CONFIG}; test ! -L {CONFIG}")
    on_the_page(box, 'post("/aim/picture", {}); post("/aim/save", {"bee_length": 44})')
    assert "bee_length = 44" in box.run(f"cat {CONFIG}")
    box.run(f"systemctl restart beepi-web; test -L {CONFIG}")
    assert "second" in on_the_page(box, 'print(ask("/"))')  # with the certificate that it had
    assert "bee_length = 44" in box.run(f"cat {CONFIG}")


def test_the_confined_service_reads_a_v4l2_camera(box):
    box.run("systemctl stop beepi; modprobe vivid n_devs=1 node_types=0x1; udevadm settle")
    configure(box, 'source = "/dev/video0", seconds = 2, width = 320, fps = 5')
    box.run("systemctl start beepi")
    row = capture(box)
    assert row["status"] != "failed" and row["frames"] > 0, row


def test_the_watchdog_restarts_a_stuck_service(box):
    configure(box)
    stuck = show(box, "beepi", "MainPID")
    box.run(f"kill -STOP {stuck}")
    box.wait_until("journalctl --unit beepi --grep \"Failed with result 'watchdog'\"")
    box.wait_until("systemctl is-active beepi")
    assert show(box, "beepi", "MainPID") != stuck and capture(box)["status"] == "ok"


def test_it_halts_once_nobody_is_logged_in_and_wakes_for_its_capture(box):
    box.run("loginctl enable-linger keeper; systemctl stop beepi")
    box.run(
        "systemd-run --unit login -p User=keeper -p PAMName=login -p TTYPath=/dev/tty5 -p StandardInput=tty "
        "sleep infinity"
    )
    box.wait_until("loginctl | grep -q tty5 && loginctl | grep -q manager")
    box.wait_until(f"[ $(cut -d. -f1 /proc/uptime) -gt {OWNERS_SECONDS} ]")
    configure(box, more='power = {board = "pi5", sensor = "none", halt = true, budget_wh_per_day = 10}')
    box.run("systemctl start beepi")
    last = capture(box)
    assert "halting" in last["plan"], last
    box.wait_until("journalctl --unit beepi-halt --grep 'someone is logged in'")
    before = rows(box)
    due = round(datetime.fromisoformat(last["started_at"]).timestamp() / HOUR) * HOUR + last["every_seconds"]

    box.run("systemctl stop login")
    alarm = box.wait_for_power_off()
    assert alarm == pytest.approx(due - BOOT_SECONDS, abs=5)
    assert "Failed with result" not in box.console.partition("someone is logged in")[2]

    box.boot(rtc=datetime.fromtimestamp(alarm, UTC))
    box.run("mkdir -p /boot/firmware; touch /boot/firmware/beepi-stay-awake")
    box.wait_until("systemctl is-active beepi")
    row = next_row(box, before)
    assert row["status"] == "ok" and datetime.fromisoformat(row["started_at"]).timestamp() >= due, row


def test_uninstalling_keeps_the_data(box):
    before, settings = rows(box), box.run(f"cat {CONFIG}")
    box.run("/opt/clone/scripts/install.sh --uninstall")
    assert holds(rows(box), before) and box.run(f"cat {CONFIG}") == settings
    assert box.run("find /etc/systemd /usr/lib/systemd /usr/local/bin -name 'beepi*'") == ""
    box.run("test ! -e /opt/beepi")
    box.run("pgrep -u beepi", status=1)
