"""The unit, and the installer as far as it goes without a root of its own (see deploy/checks)."""

import configparser
import re
import shlex
import subprocess
import sys

import pytest

from deploy.rig import ROOT

UNIT = ROOT / "systemd/feedctl.service"
INSTALLER = ROOT / "deploy/install.sh"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def setting(section, name):
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    parser.read(UNIT)
    return parser[section].get(name)


def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    unit = tmp_path / UNIT.name  # with a program that exists here
    unit.write_text(UNIT.read_text().replace("/usr/local/bin/feedctl", sys.executable))
    result = run("systemd-analyze", "verify", unit)
    assert result.returncode == 0
    assert "feedctl" not in result.stderr  # a misspelt key is only a warning


def test_the_units_exposure_is_3_or_less():
    report = run("systemd-analyze", "security", "--offline=true", UNIT).stdout
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 3.0


def test_the_hardening_leaves_ports_camera_sound_and_cpuinfo_in_reach():
    hiding = (
        "PrivateDevices DevicePolicy DeviceAllow ProtectClock PrivateUsers ProcSubset MemoryDenyWriteExecute"
    )
    assert not [name for name in hiding.split() if setting("Service", name)]
    assert set(setting("Service", "SupplementaryGroups").split()) >= {"dialout", "video", "audio"}


def test_the_unit_never_gives_up_and_never_waits_for_the_internet():
    assert (setting("Service", "Restart"), setting("Unit", "StartLimitIntervalSec")) == ("always", "0")
    assert not re.search("time-sync|online", setting("Unit", "After"))


@pytest.mark.parametrize("name", ["ExecStart", "ExecStopPost"])
def test_feedctl_knows_the_units_commands(name):
    _, *arguments = shlex.split(setting("Service", name))
    assert run(sys.executable, "-m", "feedctl", *arguments, "--help").returncode == 0


def test_the_scripts_pass_shellcheck():
    result = run("shellcheck", "--severity=warning", *(ROOT / "deploy").rglob("*.sh"))
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["upgrade"], "install or upgrade"),
        (["bundle"], "name the bundle"),
        (["bundle", "b.tar", "--arch", "armhf"], "arm64|amd64"),
        (["bundle", "b.tar", "--python", "3.10"], "--python own"),
    ],
)
def test_the_installer_refuses_what_it_does_not_know(arguments, message, tmp_path):
    result = subprocess.run([INSTALLER, *arguments], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode != 0
    assert message in result.stderr


def test_the_battery_clock_is_read_by_its_own_name_before_feedctl_starts():
    unit = ROOT / "deploy/feedctl-clock.service"
    result = run("systemd-analyze", "verify", unit)
    assert (result.returncode, "feedctl" in result.stderr) == (0, False)
    link = re.search(r'rtc-ds1307.*SYMLINK\+="(\w+)"', (ROOT / "deploy/70-feedctl.rules").read_text())[1]
    assert {f"Requires=dev-{link}.device", "Before=feedctl.service"} <= set(unit.read_text().splitlines())
    assert set(re.findall(r"hwclock --rtc (\S+)", unit.read_text())) == {f"/dev/{link}"}
