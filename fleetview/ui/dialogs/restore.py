"""Shows which lost workers a restore would bring back, and confirms it."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from fleetview.core.model.errors import UsageError
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.worker import Worker
from fleetview.core.text.format import count
from fleetview.engine.fleet import RestoreResult
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.report import remark_lines
from fleetview.ui.format.phrases import short_path
from fleetview.ui.format.sources import source_label
from fleetview.ui.lines import table
from fleetview.ui.lines.styles import BAD, MUTED, STRONG, WARNING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import BLANK, safe_span, wrap
from fleetview.ui.roster import bare_credential
from fleetview.ui.sources import Sources


class Restoration(NamedTuple):
    """What the operator confirmed."""

    workers: Sequence[Worker]
    continues: bool


class RestoreDialog(Dialog[Restoration]):
    """It cannot be confirmed before its preview has come, and its result is exactly the workers of that."""

    WIDTH = 96

    def __init__(self, sources: Sources) -> None:
        choices = [
            Choice("Restore", "y", lambda: self._restoration(continues=True)),
            Choice("Restore idle", "i", lambda: self._restoration(continues=False)),
        ]
        super().__init__("Restore lost agents?", choices)
        self._names_hosts = sources.are_named
        self._preview: RestoreResult | None = None

    def show_preview(self, preview: RestoreResult) -> None:
        self._preview = preview
        self.show_error("")

    def show_failure(self, why: str) -> None:
        self.show_preview(RestoreResult(failures=(why,)))

    def body_lines(self, width: int) -> list[Line]:
        preview = self._preview
        if preview is None:
            return wrap("Looking…", width, MUTED)
        remarks = [*remark_lines("✗", preview.failures, width, BAD), *remark_lines("▲", preview.notes, width, WARNING)]
        if not preview.workers:
            return remarks or wrap("No agent went with its tmux server.", width, MUTED)
        agents = count(len(preview.workers), "agent")
        lines = wrap(f"This brings back {agents}, each in its conversation.", width)
        lines += wrap("Unfinished work goes on, unless they are left idle.", width)
        return [*lines, *remarks, BLANK, *_table(preview.workers, width, self._names_hosts)]

    def _restoration(self, continues: bool) -> Restoration:
        if self._preview is None:
            raise UsageError("The preview has yet to come.")
        if not self._preview.workers:
            raise UsageError("There is nothing to restore.")
        return Restoration(self._preview.workers, continues)


def _table(workers: Sequence[Worker], width: int, names_hosts: bool) -> list[Line]:
    widest_name = max(cell_len(worker.name[:24]) for worker in workers)
    widest_host = max(cell_len(source_label(worker.source_id)[:20]) for worker in workers)
    wanted = (
        Column("AGENT", max(5, widest_name)),
        Column("HOST", max(4, widest_host) if names_hosts else 0),
        Column("CLI", 8, expendable=2),
        Column("CREDENTIAL", 14, expendable=1),
        Column("WORK", 10),
        Column("FOLDER", 16, expendable=3),
    )
    columns = table.columns_that_fit(wanted, width)
    return [table.header(columns), *(table.row(columns, _cells(worker)) for worker in workers)]


def _cells(worker: Worker) -> dict[str, Line]:
    return {
        "AGENT": (safe_span(worker.name, STRONG),),
        "HOST": (safe_span(source_label(worker.source_id), MUTED),),
        "CLI": (safe_span(worker.agent, MUTED),),
        "CREDENTIAL": (safe_span(bare_credential(worker), MUTED),),
        "WORK": (Span("unfinished", WARNING) if worker.unfinished else Span("none", MUTED),),
        "FOLDER": (safe_span(short_path(worker.cwd, worker.host), MUTED),),
    }
