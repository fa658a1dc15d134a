"""What `doctor` checks. Each finding that is not "ok" says what to do about it."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from fleetview.cli.invocation import Invocation
from fleetview.cli.output import say
from fleetview.core.model.enums import State, Witness
from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.core.model.view import FleetView, Pane
from fleetview.engine.desk import Desk
from fleetview.host.tmux import INSTALL_HINT, TIMEOUT
from fleetview.settings.log import log_path
from fleetview.settings.paths import ledger_path, settings_folder

Finding = tuple[Literal["ok", "note", "FAIL"], str]

_OLDEST_TMUX = (3, 2)  # the first with `-N`
_LEDGER_ADVICE = "Nothing is recorded until that is mended. If the file is damaged, move it aside: a new one is made."


def check_up(invocation: Invocation) -> int:
    """Returns the exit code."""
    try:
        return int(_report(_findings(invocation)))
    except UsageError as error:
        say(f"FAIL  settings: {error}")
        return error.exit_code


def _report(findings: Iterator[Finding]) -> bool:
    has_failed = False
    for level, text in findings:
        say(f"{level:<6}{text}")
        has_failed |= level == "FAIL"
    return has_failed


def _findings(invocation: Invocation) -> Iterator[Finding]:
    from fleetview.ui.themes import load_theme

    yield _tmux()
    kit, config = invocation.kit(), invocation.config or settings_folder() / "config.toml"
    load_theme(kit.settings.console.theme)
    yield "ok", f"settings: {config}" + ("" if config.exists() else " (there is none, and none is needed)")
    for named in kit.settings.credentials:
        if named.folder and not Path(named.folder).expanduser().is_dir():
            yield "note", f"credential {named.name}: {named.folder} is no folder. Correct it in the settings."
    with Desk(kit, invocation.read_only) as desk:
        view = desk.fresh(needs_server=False)
        yield _ledger(desk, view)
        yield "ok", f"log: {log_path()}"
        yield _server(desk, view)
    for pane in view.panes:
        yield from _pane(pane)


def _tmux() -> Finding:
    if not shutil.which("tmux"):
        return "FAIL", INSTALL_HINT
    version = subprocess.run(
        ["tmux", "-V"], capture_output=True, text=True, timeout=TIMEOUT, check=False
    ).stdout.strip()
    found = re.search(r"(\d+)\.(\d+)", version)
    if found and (int(found[1]), int(found[2])) < _OLDEST_TMUX:
        return "FAIL", f"{version} is too old: install tmux 3.2 or later."
    return "ok", version


def _ledger(desk: Desk, view: FleetView) -> Finding:
    try:
        damage = view.ledger_trouble or desk.shift.history.database.value("PRAGMA quick_check(1)")
    except LedgerError as error:
        damage = str(error)
    return ("ok", f"ledger: {ledger_path()}") if damage == "ok" else ("FAIL", f"ledger: {damage}. {_LEDGER_ADVICE}")


def _server(desk: Desk, view: FleetView) -> Finding:
    if view.stale or view.no_server:
        cause = view.stale or f"none is running on {desk.socket}"
        return "FAIL", f"tmux server: {cause}. Start one, or choose another with -L NAME or -S PATH."
    if not view.panes:
        return "note", "tmux server: no agent is running. For one behind ssh, set the pane option @fleetview-agent."
    watcher = f"process {view.watcher} watches it" if view.watcher else "nothing else watches it"
    return "ok", f"tmux server: {desk.socket} has {len(view.panes)} agents, and {watcher}"


def _pane(pane: Pane) -> Iterator[Finding]:
    subject = f"{pane.name} ({pane.id}, {pane.agent})"
    if pane.transcript:
        yield "ok", f"{subject}: bound to {pane.transcript}"
    elif pane.agent == "generic" or pane.state is State.DEAD:
        yield "ok", f"{subject}: {'dead' if pane.state is State.DEAD else 'watched by its screen'}"
    else:
        why = next(found.says for found in pane.evidence if found.witness is Witness.TRANSCRIPT)
        yield "note", f"{subject}: {why}. Its screen decides until it is bound; @fleetview-transcript names the file."
    if pane.state is State.UNKNOWN and pane.agent != "generic":
        yield "note", f"{subject}: {pane.reason}. `fleetview save-case {pane.id} DIR` saves it, to write a rule from."
    if pane.credential is None and pane.agent != "generic" and pane.state is not State.DEAD:
        yield "note", f"{subject}: its credential is not known, so none can be quarantined. Set @fleetview-credential."
    for diagnostic in pane.diagnostics:
        yield "note", f"{subject}: {diagnostic}"
