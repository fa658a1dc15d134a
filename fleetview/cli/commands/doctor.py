"""`doctor` and `completion`: checking a set-up, and finishing one. Each finding that is not "ok" says what to do."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import click
from click.shell_completion import get_completion_class

from fleetview.cli.options import GlobalOptions
from fleetview.cli.output import say
from fleetview.core.model.checkpoint import skipped_rows
from fleetview.core.model.enums import State
from fleetview.core.model.errors import UsageError
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.core.model.recovery import Recovery
from fleetview.core.model.source import HostReport, SourceState
from fleetview.core.model.view import Pane
from fleetview.core.status.pane import unbound_words
from fleetview.core.status.remarks import elsewhere_words
from fleetview.core.text.format import count
from fleetview.engine.fleet import Health
from fleetview.host.tmux import INSTALL_HINT, TIMEOUT
from fleetview.settings.log import log_path
from fleetview.settings.paths import settings_folder

Finding = tuple[Literal["ok", "note", "FAIL"], str]

_OLDEST_TMUX = (3, 2)  # the first with `-N`
_LEDGER_ADVICE = "Nothing is recorded until that is mended. If the file is damaged, move it aside: a new one is made."


@click.command()
@click.pass_obj
def doctor(options: GlobalOptions) -> None:
    """Check tmux, the settings, the ledger, recovery and each pane's binding, and say what to do."""
    exit_code = 0
    try:
        for level, text in _findings(options):
            say(f"{level:<6}{text}")
            if level == "FAIL":
                exit_code = 1
    except UsageError as error:
        say(f"FAIL  settings: {error}")
        exit_code = error.exit_code
    sys.exit(exit_code)


def _findings(options: GlobalOptions) -> Iterator[Finding]:
    yield _check_tmux()
    with options.fleet() as fleet:
        yield from _check_settings(options)
        reports = fleet.hosts() if options.settings.hosts or options.settings.shared.database else ()
        if options.host and reports and reports[0].state is not SourceState.LIVE:
            yield from _check_host(reports[0])
            return
        health = fleet.health()
        elsewhere = fleet.elsewhere()
    if health.ledger_damage:
        yield "FAIL", f"ledger: {health.ledger_damage}. {_LEDGER_ADVICE}"
    else:
        yield "ok", f"ledger: {health.ledger_path}"
    yield "ok", f"log: {log_path()}"
    yield _check_server(health)
    yield from _check_recovery(options.settings.recovery, health)
    for pane in health.view.panes:
        yield from _check_pane(pane)
    if elsewhere:
        yield "note", f"{elsewhere_words(elsewhere)}. The console, and `fleetview --all status`, show every server."
    for report in reports:
        yield from _check_host(report)


def _check_host(report: HostReport) -> Iterator[Finding]:
    subject = f"host {report.name}"
    if report.state is not SourceState.LIVE:
        yield "FAIL", f"{subject}: {report.error}. To mend it, {report.advice or 'see `fleetview hosts`'}."
    elif report.name != LOCAL_HOST and report.need_operator:
        yield "note", f"{subject}: {report.need_operator} need you. `fleetview --host {report.name} status` shows them."
    elif report.name != LOCAL_HOST:
        yield "ok", f"{subject}: fleetview {report.release}, with {count(report.agents, 'agent')}"
    if report.database_trouble:
        yield "FAIL", f"{subject}: {report.database_trouble}"
    elif report.has_database:
        yield "ok", f"{subject}: the shared database can be used"
    for warning in report.warnings:
        if warning != report.database_trouble:
            yield "note", f"{subject}: {warning}"


def _check_tmux() -> Finding:
    if not shutil.which("tmux"):
        return "FAIL", INSTALL_HINT
    asked = subprocess.run(["tmux", "-V"], capture_output=True, text=True, timeout=TIMEOUT, check=False)
    version = asked.stdout.strip()
    numbers = re.search(r"(\d+)\.(\d+)", version)
    if numbers and (int(numbers[1]), int(numbers[2])) < _OLDEST_TMUX:
        return "FAIL", f"{version} is too old: install tmux 3.2 or later."
    return "ok", version


def _check_settings(options: GlobalOptions) -> Iterator[Finding]:
    from fleetview.ui.themes import load_theme

    load_theme(options.settings.console.theme)
    path = options.config or settings_folder() / "config.toml"
    absence = "" if path.exists() else " (there is none, and none is needed)"
    yield "ok", f"settings: {path}{absence}"
    for entry in options.settings.credentials:
        if entry.folder and not Path(entry.folder).expanduser().is_dir():
            yield "note", f"credential {entry.name}: {entry.folder} is no folder. Correct it in the settings."


def _check_server(health: Health) -> Finding:
    view = health.view
    if view.stale or view.no_server:
        cause = view.stale or f"none is running on {health.socket}"
        return "FAIL", f"tmux server: {cause}. Start one, or choose another with -L NAME or -S PATH."
    if not view.panes:
        return "note", "tmux server: no agent is running. For one behind ssh, set the pane option @fleetview-agent."
    watcher = f"process {view.watcher} watches it" if view.watcher else "nothing else watches it"
    return "ok", f"tmux server: {health.socket} has {count(len(view.panes), 'agent')}, and {watcher}"


def _check_recovery(recovery: Recovery, health: Health) -> Iterator[Finding]:
    view = health.view
    switches = ", ".join(recovery.switches)
    advice = "Start `fleetview daemon`; with --print-unit it prints a service file."
    if not switches:
        yield "ok", "recovery: off. The table [recovery] in the settings switches it on"
    elif not view.has_carrier:
        yield "FAIL", f"recovery: {switches} on, but no daemon, console or `watch` is running to carry it out. {advice}"
    elif not view.has_daemon:
        yield "note", f"recovery: {switches} on, for only as long as process {view.watcher} watches. {advice}"
    else:
        yield "ok", f"recovery: {switches} on; the daemon, process {view.watcher}, goes by the settings it began with"
    if view.orders and not view.has_carrier:
        yield "note", f"orders: {len(view.orders)} waiting, and nothing is running to carry them out. {advice}"
    for why in health.unrecoverable:
        yield "note", f"recovery could not restart {why}"
    if view.lost:
        yield "note", f"workers: {len(view.lost)} lost. `fleetview restore` shows what it would bring back."


def _check_pane(pane: Pane) -> Iterator[Finding]:
    subject = f"{pane.name} ({pane.id}, {pane.agent})"
    is_dead = pane.state is State.DEAD
    is_generic = pane.agent == "generic"
    if pane.transcript:
        yield "ok", f"{subject}: bound to {pane.transcript}"
    elif is_dead:
        yield "ok", f"{subject}: dead"
    elif is_generic:
        yield "ok", f"{subject}: watched by its screen"
    else:
        why = unbound_words(pane.why_unbound)
        yield "note", f"{subject}: {why}. Its screen decides until it is bound; @fleetview-transcript names the file."

    if pane.is_screen_unknown or (pane.state is State.UNKNOWN and not is_generic):
        why = "no rule recognises its screen" if pane.is_screen_unknown else pane.reason
        yield "note", f"{subject}: {why}. `fleetview save-case {pane.id} DIR` saves it, to write a rule from."
    if pane.credential is None and not is_generic and not is_dead:
        yield "note", f"{subject}: its credential is not known, so none can be quarantined. Set @fleetview-credential."
    for diagnostic in pane.diagnostics:
        yield "note", f"{subject}: {diagnostic}"
    if pane.unknown_rows:
        skipped = skipped_rows(pane.unknown_rows, "unknown")
        yield "note", f"{subject}: {skipped}. That is most often a new release's bookkeeping, and does no harm."


@click.command(epilog='\b\nExample, for ~/.bashrc:\n  eval "$(fleetview completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that sets up shell completion."""
    completer = get_completion_class(shell)
    assert completer is not None, "click knows these three shells"
    say(completer(context.find_root().command, {}, "fleetview", "_FLEETVIEW_COMPLETE").source())


COMMANDS = (doctor, completion)
