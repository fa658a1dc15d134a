"""The file with which systemd or launchd keeps the daemon running."""

import os
import plistlib
import sys

from fleetview.cli.options import GlobalOptions

# The daemon must find the same tmux, agents, settings and ledger as the shell that printed the file. None holds a key.
_VARIABLES = ("PATH", "LANG", "SHELL", "TMUX_TMPDIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME")

_SYSTEMD_UNIT = """\
[Unit]
Description=fleetview: keeps the coding agents in tmux working
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{environment}
# For the keys that `key_variable` names. The dash lets the file be missing.
EnvironmentFile=-%h/.config/fleetview/daemon.env
Restart=always
RestartSec=5
SuccessExitStatus=143
# A restore may start the tmux server, which must outlive the daemon.
KillMode=process

[Install]
WantedBy=default.target"""


def service_file(options: GlobalOptions) -> str:
    command = [sys.executable, "-m", "fleetview"]
    if options.is_server_named:
        command += ["-S", options.server.socket]
    if options.everything:
        command.append("--all")
    if options.host:
        command += ["--host", options.host]
    if options.config:
        command += ["--config", str(options.config.absolute())]
    command.append("daemon")
    environment = {name: os.environ[name] for name in _VARIABLES if os.environ.get(name)}
    if sys.platform == "darwin":
        return launchd_plist(command, environment)
    return systemd_unit(command, environment)


def systemd_unit(command: list[str], environment: dict[str, str]) -> str:
    # systemd expands a dollar sign in a command, and in no variable's value.
    words = [_quoted(word).replace("$", "$$") for word in command]
    assignments = [f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()]
    return _SYSTEMD_UNIT.format(command=" ".join(words), environment="\n".join(assignments))


def launchd_plist(command: list[str], environment: dict[str, str]) -> str:
    job = {
        "Label": "fleetview.daemon",
        "ProgramArguments": command,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": True,
        "AbandonProcessGroup": True,  # a restore may start the tmux server, which must outlive the daemon
    }
    return plistlib.dumps(job).decode().rstrip()


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%")
    return f'"{escaped}"'
