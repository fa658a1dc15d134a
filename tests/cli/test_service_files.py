"""The service files start the daemon as the shell that printed them would, and hold no key."""

import plistlib
import shlex
import sys

from fleetview.cli.service_files import systemd_unit

SECRET = "sk-ant-" + "m3Qd" * 8


def test_the_unit_keeps_the_server_the_settings_and_the_path(fleetview, home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("ANTHROPIC_API_KEY", SECRET)
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "my state"))
    unit = fleetview("--config", home / "my.toml", "daemon", "--print-unit").stdout
    [command] = [line.removeprefix("ExecStart=") for line in unit.splitlines() if line.startswith("ExecStart=")]
    assert shlex.split(command)[3:] == ["-S", fleetview.tmux.socket, "--config", str(home / "my.toml"), "daemon"]
    assert (f'Environment="XDG_STATE_HOME={home}/my state"' in unit, SECRET in unit) == (True, False)


def test_what_systemd_would_expand_stays_text():
    unit = systemd_unit(['/a "b"/%h$HOME\n'], {"PATH": "/%h/$x"})
    assert 'ExecStart="/a \\"b\\"/%%h$$HOME\\n"\nEnvironment="PATH=/%%h/$x"\n' in unit


def test_on_macos_it_is_a_plist(fleetview, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    job = plistlib.loads(fleetview("daemon", "--print-unit").stdout_bytes)
    assert (job["ProgramArguments"][-1], "PATH" in job["EnvironmentVariables"]) == ("daemon", True)
