import os
import subprocess
import time
from functools import partial
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.sysfs import PI5_CLOCK, write_files

from beepi.config.file import ConfigFile
from beepi.power import halting
from beepi.power.halt_unit import HALTING, LAST_ALARM, STAY_AWAKE, Machine, Refused, halt
from beepi.power.manager import PowerManager
from beepi.service import capture, loop, slots

NOW = PI5_CLOCK["class/rtc/rtc0/since_epoch"]
REQUEST, ALARM = "run/beepi/halt", "sys/class/rtc/rtc0/wakealarm"
RTC = "sys/class/rtc/rtc0/since_epoch"


@pytest.fixture
def pi(tmp_path):
    """Woken by its alarm 100 s ago, and asked to halt for 800 s. It only notes a power-off."""
    write_files(tmp_path / "sys", PI5_CLOCK)
    write_files(tmp_path, {REQUEST: 900, LAST_ALARM: NOW - 108, "run/beepi-halt/other": ""})
    pi = SimpleNamespace(root=tmp_path, uptime=100, sessions={}, alarms_at_power_off=[], wall=NOW - 100)

    def run(*command):
        if command[:2] == ("systemctl", "poweroff"):
            pi.alarms_at_power_off.append(int((tmp_path / ALARM).read_text()))
        if command[1] == "show-session":
            return "State={1}\nClass={0}\n".format(*pi.sessions[command[-1]])
        return "".join(f"  {name} 1000 keeper -\n" for name in pi.sessions)

    def set_rtc(device, when):
        assert device == tmp_path / "dev/rtc0"
        write_files(tmp_path, {RTC: int(when)} if pi.rtc_works else {})

    pi.rtc_works = True
    pi.halt = partial(halt, Machine(tmp_path, lambda: pi.uptime, run, lambda: pi.wall + pi.uptime, set_rtc))
    return pi


def stays_up(pi, reason, error=Refused):
    with pytest.raises(error, match=reason):
        pi.halt()
    assert (pi.alarms_at_power_off, os.path.lexists(pi.root / REQUEST)) == ([], False)


def test_the_alarm_is_set_before_the_power_goes(pi):
    assert (pi.halt(), pi.alarms_at_power_off) == (800, [NOW + 800])
    assert not (pi.root / REQUEST).exists()


@pytest.mark.parametrize("content", ["", "-900", "+900", "9e2", "900 900", "9" * 5000, 0, 200, 90000])
def test_a_bad_request_is_dropped(pi, content):
    write_files(pi.root, {REQUEST: content})
    stays_up(pi, "whole number|must last")


def test_a_link_or_a_pipe_is_no_request(pi):
    target = (pi.root / REQUEST).rename(pi.root / "elsewhere")
    (pi.root / REQUEST).symlink_to(target)
    stays_up(pi, "symbolic links", OSError)
    assert target.exists()
    os.mkfifo(pi.root / REQUEST)
    stays_up(pi, "whole number")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"sys/class/rtc/rtc0/name": "rtc-ds1307 1-0068"}, "cannot wake"),
        ({STAY_AWAKE: ""}, "stay-awake"),
        ({LAST_ALARM: NOW + 300}, "by hand"),
        ({LAST_ALARM: NOW - 5000}, "by hand"),
        ({LAST_ALARM: ""}, "by hand"),
    ],
)
def test_the_box_stays_up(pi, files, reason):
    write_files(pi.root, files)
    stays_up(pi, reason)


def test_a_start_by_hand_holds_it_for_ten_minutes_and_a_login_for_longer(pi):
    pi.uptime, pi.sessions = 601, {"3": ("user", "active")}
    stays_up(pi, "logged in")
    pi.sessions = {}
    write_files(pi.root, {REQUEST: 900})
    assert pi.halt() == 299


@pytest.mark.parametrize(
    "session",
    [("manager", "active"), ("manager-early", "active"), ("background", "active"), ("user", "closing")],
)
def test_only_a_login_keeps_the_box_up(pi, session):
    pi.sessions = {"1": session, "c2": ("user-early", "online")}
    stays_up(pi, "logged in")
    del pi.sessions["c2"]
    write_files(pi.root, {REQUEST: 900})
    assert pi.halt() == 800


def test_an_rtc_that_lost_the_date_gets_it_before_the_alarm_or_the_box_stays_up(pi):
    write_files(pi.root, {RTC: 100, LAST_ALARM: -8})
    pi.rtc_works = False
    stays_up(pi, "did not take the date")
    pi.rtc_works = True
    write_files(pi.root, {REQUEST: 900})
    pi.halt()
    assert (int((pi.root / RTC).read_text()), pi.alarms_at_power_off) == (NOW, [NOW + 800])


def test_an_alarm_that_does_not_stick_means_no_halt(pi):
    (pi.root / ALARM).unlink()
    (pi.root / ALARM).symlink_to(os.devnull)
    stays_up(pi, "did not take")


@pytest.mark.parametrize(
    ("files", "alarm"), [({HALTING: ""}, "+30"), ({HALTING: "", ALARM: NOW + 99}, str(NOW + 99)), ({}, "")]
)
def test_the_shutdown_hook_replaces_only_a_spent_alarm_of_ours(pi, files, alarm):
    write_files(pi.root, files)
    hook = (Path(__file__).parents[2] / "systemd/beepi-halt.shutdown").read_text()
    hook = hook.replace("/sys/", "sys/").replace("/run/", "run/")
    subprocess.run(["sh", "-c", hook, "hook", "poweroff"], cwd=pi.root, check=True)
    assert (pi.root / ALARM).read_text().strip() == alarm


@pytest.fixture
def service(pi, monkeypatch):
    """The real loop, on a clock that never waits. `pi.obeys` plays systemd."""
    pi.obeys, pi.wall = True, NOW - 200

    def sleep(seconds):
        if pi.obeys and (pi.root / REQUEST).exists():
            pi.halt()
            raise KeyboardInterrupt
        pi.uptime += seconds

    fake = SimpleNamespace(monotonic=lambda: pi.uptime, time=lambda: pi.wall + pi.uptime, sleep=sleep)
    for module in (capture, halting, loop, slots):
        monkeypatch.setattr(module, "time", fake)
    (pi.root / REQUEST).unlink()
    write_files(pi.root, {LAST_ALARM: NOW - 208})
    monkeypatch.setattr(halting, "REQUEST", pi.root / REQUEST)
    monkeypatch.setattr(capture, "PowerManager", partial(PowerManager, sysfs=pi.root / "sys"))

    def service(schedule="", budget=20):
        (pi.root / "beepi.toml").write_text(
            'data_dir = "data"\ncamera = {source = "simulated", seconds = 0.5}\nview.bee_length = 40\n'
            f'power = {{board = "pi5", halt = true, budget_wh_per_day = {budget}}}\n[schedule]\n{schedule}'
        )
        return loop.Service(ConfigFile(pi.root / "beepi.toml"))

    return service


def test_the_service_halts_until_its_next_capture_and_makes_it_even_after_a_slow_boot(pi, service):
    with pytest.raises(KeyboardInterrupt), service() as first:
        list(first.run())
    assert pi.alarms_at_power_off == [NOW + 900 - halting.BOOT_SECONDS]
    pi.wall, pi.uptime = NOW + 840, 80
    with service() as second:
        assert (next(second.run()).plan, pi.uptime) == ("scn every 900 s, halting", 80)


def test_it_halts_through_the_night(pi, service):
    hours = "-".join(time.strftime("%H:%M", time.localtime(NOW + offset)) for offset in (-36000, 600))
    with pytest.raises(KeyboardInterrupt), service(f'hours = "{hours}"', budget=10) as running:
        list(running.run())
    assert pi.alarms_at_power_off == [NOW + 86400 - 36000 - halting.BOOT_SECONDS]


def test_halts_that_never_happen_are_not_counted_on_and_cost_no_counts(pi, service):
    pi.obeys = False
    with service() as running:
        seen = [(pi.uptime, record) for record in islice(running.run(), 5)]
    assert [uptime - 200 for uptime, _ in seen] == [0, 900, 1800, 2700, 3600]
    assert ["not carried out" in (record.power_fault or "") for _, record in seen] == [False] * 3 + [True] * 2


@pytest.mark.parametrize("step", [-100, 400])
def test_a_capture_keeps_its_time_of_day_when_the_clock_steps_in_the_wait(pi, service, monkeypatch, step):
    pi.obeys, steps, sleep = False, [step], loop.time.sleep

    def sleep_and_step(seconds):
        sleep(seconds)
        pi.wall += steps.pop() if steps else 0

    with service(budget=500) as running:
        records = running.run()
        next(records)
        monkeypatch.setattr(loop.time, "sleep", sleep_and_step)
        assert (next(records).status, pi.wall + pi.uptime) == ("ok", NOW + 900)


def test_a_set_number_of_captures_never_halts(pi, service):
    with service() as running:
        assert len(list(running.run(2))) == 2
    assert pi.alarms_at_power_off == []
