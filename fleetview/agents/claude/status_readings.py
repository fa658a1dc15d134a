"""The newest reading of each login that a status line has seen, in a file for the watcher."""

import hashlib
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from fleetview.agents.base import AccountInDoubtError
from fleetview.agents.claude.account import AccountFinder, config_folder, is_login
from fleetview.agents.claude.meters import status_line_meters
from fleetview.agents.claude.status_line import write_whole
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.credentials.meters import newest
from fleetview.core.model.values import Meter
from fleetview.host.processes import DescribedProcess, Process
from fleetview.host.tail import files_like, head_of

_LARGEST_FILE = 1 << 16


class LoginReading(Struct, frozen=True):
    """What one file holds."""

    identity: str = ""  # as `Account.identity`
    meters: tuple[Meter, ...] = ()


def reading_files(folder: Path) -> list[Path]:
    return files_like(folder / "logins", "*.json")


def load_reading(path: str | Path) -> LoginReading:
    """Empty if the file is missing or damaged."""
    try:
        return msgspec.json.decode(head_of(path, _LARGEST_FILE), type=LoginReading)
    except (ValueError, msgspec.DecodeError):
        return LoginReading()


def leave_reading(status: JsonObject, folder: Path, now: float, is_just_read: bool) -> None:
    """For the Claude Code that runs this process. It raises `AccountInDoubtError` if nobody can tell who pays."""
    account = AccountFinder().of(_own_agent(), _digest)
    if account is None or account.identity is None or not is_login(account.identity):
        return
    as_of = now if is_just_read else min(now, _last_record_at(status) or now)
    path = folder / "logins" / f"{_digest(account.identity)}.json"
    meters = newest([*load_reading(path).meters, *status_line_meters(status, as_of)], now)
    write_whole(path, msgspec.json.encode(LoginReading(account.identity, meters)))


def _own_agent() -> Process:
    """Claude Code keeps CLAUDE_CODE_OAUTH_TOKEN from its commands, so only its own process shows who pays."""
    inherited = DescribedProcess(["claude"], os.environ, str(Path.cwd()))
    pid = os.environ.get("CLAUDE_PID", "")
    if not pid.isdecimal():
        return inherited
    process = Process.find(int(pid))
    if process is None:
        raise AccountInDoubtError("it has ended")
    return process if config_folder(process) == config_folder(inherited) else inherited


def _last_record_at(status: JsonObject) -> float | None:
    """Its last response came no later."""
    from fleetview.agents.claude.agent import Claude

    path = status.text("transcript_path")
    return Claude().summaries.of(path).updated_at if path else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
