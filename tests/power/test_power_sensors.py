import subprocess
import sys

import pytest
from support.command import a_record
from support.sysfs import write_files

from beepi.config.power import PowerSection
from beepi.power import sensors
from beepi.power.boards import detect_board
from beepi.power.energy_meter import EnergyMeter
from beepi.power.ladder import BEST_FIRST, Workload
from beepi.power.manager import PowerManager
from beepi.power.sensors import SensorError, command_percent, find_sensors, pmic_watts

COUNTED = a_record(seconds=30, motions=1, crops=9000, cpu_seconds=4, classifier_seconds=1, analysis_seconds=3)
INA = {"class/hwmon/hwmon3/name": "ina226", "class/hwmon/hwmon3/power1_input": 2_000_000}


class GivenBench:
    timings = 0

    def trial(self):
        return COUNTED

    def time_models(self, names):
        self.timings += 1
        return {name: 1e-4 / rank for rank, name in enumerate(names, 1)}


def manager(sysfs, saved=None, bench=None, **settings):
    return PowerManager(
        PowerSection(**settings), Workload(BEST_FIRST, 900, 30), bench or GivenBench(), saved, sysfs
    )


def capture(power, meanwhile=lambda: None):
    decision = power.choose(0)
    with EnergyMeter(power.sensors) as meter:
        meanwhile()
    meter.seconds = 30
    return power.account(COUNTED, decision, meter)


@pytest.mark.parametrize(
    ("model", "board"),
    [
        ("Raspberry Pi Zero 2 W Rev 1.0", "zero2w"),
        ("Raspberry Pi 3 Model B Plus Rev 1.3", "pi3"),
        ("Raspberry Pi Compute Module 4 Rev 1.1", "pi4"),
        ("Raspberry Pi 5 Model B Rev 1.0", "pi5"),
        ("Orange Pi 5", None),
    ],
)
def test_boards_are_detected(tmp_path, model, board):
    assert detect_board(write_files(tmp_path, {"firmware/devicetree/base/model": model + "\0"})) == board


def test_the_pmics_rails_are_paired_by_name():
    text = (
        "  VDD_CORE_A current(7)=2.00000000A\n   3V3_SYS_A current(1)=0.10000000A\n"
        "   3V3_SYS_V volt(9)=3.30000000V\n  VDD_CORE_V volt(15)=0.80000000V\n     EXT5V_V volt(24)=5.1V\n"
    )
    assert pmic_watts(["echo", text]) == pytest.approx(1.145 * 1.93 + 0.59)


@pytest.mark.parametrize("script", ["echo $0; exit 255", "echo $0 >&2; exit 1", "echo $0"])
def test_when_vcgencmd_fails_its_words_are_shown(script):
    words = "Can't open device file: /dev/vcio"
    with pytest.raises(SensorError, match=words):
        pmic_watts(["sh", "-c", script, words])


def test_a_battery_commands_words_are_not_shown():
    with pytest.raises(SensorError) as fault:
        command_percent("echo secret; echo secret >&2; false")
    assert "secret" not in str(fault.value)


@pytest.mark.parametrize(
    "command",
    [
        "echo 87.5",
        "echo battery: 87.5",
        "echo Akku 87.5 %",
        "echo BAT0: 87.5% | cat",
        "echo 87.5; sleep 60 &",
    ],
)
def test_a_battery_command(command):
    assert command_percent(command) == 87.5


@pytest.mark.parametrize(
    "command",
    [
        "true",
        "echo 50; false",
        "echo 3 50",
        "echo -1",
        "echo 101",
        "yes 5",
        "sleep 60",
        "echo Error 2",
        "echo battery error 2",
        "echo no device on bus 1",
        "echo 3.7V",
    ],
)
def test_a_bad_battery_command_is_a_fault_and_not_a_reading(command, monkeypatch):
    monkeypatch.setattr(sensors, "COMMAND_SECONDS", 0.2)
    with pytest.raises(SensorError):
        command_percent(command)


def test_without_a_sensor_joules_come_from_the_profile_and_its_overrides(tmp_path):
    record = capture(manager(write_files(tmp_path, INA), board="pi3", idle_watts=2, sensor="none"))
    assert (record.joules, record.joules_from) == (pytest.approx(30 * 3.25 + 4 * 0.7), "estimated")


def test_a_sensor_measures_and_corrects_the_profile_and_its_failure_is_owned_up(tmp_path):
    power = manager(write_files(tmp_path, INA))
    reading = tmp_path / "class/hwmon/hwmon3/power1_input"
    measured = capture(power, lambda: reading.write_text("5000000\n"))
    assert (measured.joules, measured.joules_from, measured.power_fault) == (150, "measured", None)
    assert power.ladder()[0].wh == pytest.approx(2 * 24 + 96 * 90 / 3600, rel=1e-3)
    estimated = capture(power, reading.unlink)
    assert (estimated.joules, estimated.joules_from) == (150, "estimated")
    assert "power sensor failed" in estimated.power_fault


def test_the_last_battery_reading_stands_across_a_restart(tmp_path):
    settings = {"battery": "BAT0", "idle_watts": 0.001}
    power = manager(write_files(tmp_path, {"class/power_supply/BAT0/capacity": 15}), **settings)
    low = capture(power)
    assert low.plan_reason.startswith("battery at 15%") and low.battery_percent == 15
    assert low.plan == "scn every 14400 s"
    (tmp_path / "class/power_supply/BAT0/capacity").unlink()
    blind = capture(manager(tmp_path, power.state, **settings))
    assert (blind.plan, blind.battery_percent) == (low.plan, None)
    assert "battery reading failed" in blind.power_fault


def test_a_sag_during_a_capture_steps_the_next_one_down(tmp_path):
    alarm = "class/hwmon/hwmon1/in0_lcrit_alarm"
    power = manager(
        write_files(tmp_path, {"class/hwmon/hwmon1/name": "rpi_volt", alarm: 0}), idle_watts=0.001
    )
    capture(power, lambda: write_files(tmp_path, {alarm: 1}))
    write_files(tmp_path, {alarm: 0})
    record = capture(power)
    assert (record.plan, record.plan_reason) == ("scn every 1800 s", "undervoltage")


def test_heat_steps_down_only_with_a_power_section(tmp_path):
    write_files(tmp_path, {"class/thermal/thermal_zone0/temp": 83200})
    assert find_sensors(PowerSection(), tmp_path).celsius() == 83.2
    assert capture(manager(tmp_path)).plan_reason == "hot at 83 C"
    mains = PowerManager(None, Workload(BEST_FIRST, 900, 30), GivenBench(), None, tmp_path)
    assert capture(mains).plan == "scn every 900 s"


def test_models_are_timed_again_as_captures_go_by(tmp_path):
    bench = GivenBench()
    power = manager(tmp_path, bench=bench)
    for _ in range(25):
        capture(power)
        power.retime_if_due(COUNTED)
    assert bench.timings == 3


def test_a_board_that_cannot_wake_does_not_halt(tmp_path):
    record = capture(manager(tmp_path, board="pi5", halt=True, budget_wh_per_day=20))
    assert (record.plan, "cannot wake" in record.power_fault) == ("scn every 900 s", True)


def test_the_package_loads_none_of_the_counting_libraries():
    code = "import sys, beepi.power.report, beepi.power.halt_unit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "cv2", "av", "onnxruntime"} & set(loaded) == set()
