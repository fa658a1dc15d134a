"""Each credential's standing, and how near it is to a limit."""

from rich.cells import cell_len

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Credential
from fleetview.ui.draw import table
from fleetview.ui.draw.badges import credential_chip, gauge
from fleetview.ui.draw.boxes import placard
from fleetview.ui.draw.inks import BAD, MUTED, PLAIN, STRONG, TITLE
from fleetview.ui.draw.lines import fit, gap, on, say
from fleetview.ui.draw.phrases import amount, release_time
from fleetview.ui.draw.table import Column
from fleetview.ui.panels.panel import Contents, Panel
from fleetview.ui.session import Place, Session

STATE_WIDTH = 15


class CredentialsPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._top = 0
        self._owners: list[str] = []  # the credential that each row on show belongs to

    @property
    def _listed(self) -> list[Credential]:
        return sorted(
            self.session.view.credentials, key=lambda each: (not each.quarantine, not each.suspect, each.name)
        )

    @property
    def rows_wanted(self) -> int:
        return sum(2 if each.quarantine or each.suspect else 1 for each in self.session.view.credentials)

    def move(self, by: int) -> None:
        if names := [credential.name for credential in self._listed]:
            here = names.index(chosen) if (chosen := self.session.selected_credential or "") in names else 0
            self.session.selected_credential = names[max(0, min(here + by, len(names) - 1))]

    def click(self, x: int, y: int) -> None:
        if 0 < y <= len(self._owners):
            self.session.selected_credential = self._owners[y - 1]

    def draw(self, width: int, height: int) -> Contents:
        if not (listed := self._listed):
            return Contents(placard("A credential appears with the first agent that uses it.", width, height))
        self.move(0)
        self.page, columns = max(1, height - 1), _columns(listed, width - 3)
        rows = [(each, part) for each in listed for part in range(2 if each.quarantine or each.suspect else 1)]
        chosen = [number for number, (each, _) in enumerate(rows) if each.name == self.session.selected_credential]
        for cursor in reversed(chosen):
            self._top = table.keep_in_view(self._top, cursor, self.page, len(rows))
        shown = rows[self._top : self._top + self.page]
        self._owners = [each.name for each, _ in shown]
        lines = [self._cause(each) if part else self._summary(each, columns, width) for each, part in shown]
        below = len({each.name for each, _ in rows[self._top + self.page :]} - set(self._owners))
        note = (Span(f"↓ {below} more", MUTED),) if below else ()
        return Contents([(gap(2), *table.header(columns)), *lines], note=note)

    def _summary(self, credential: Credential, columns: tuple[Column, ...], width: int) -> Line:
        session = self.session
        chosen = session.focus is Place.CREDENTIALS and credential.name == session.selected_credential
        meters = [meter for meter in credential.meters if (meter.resets_at or session.now) >= session.now]
        fullest = max(meters, key=lambda meter: meter.used_percent, default=None)
        cells: dict[str, Line] = {
            "NAME": (say(credential.name, STRONG if chosen or credential.quarantine else PLAIN),),
            " STATE": (credential_chip(credential, STATE_WIDTH),),
            "AGENTS": (Span(str(len(credential.panes)), MUTED),),
            "TOKENS": (Span(amount(credential.tokens) if credential.tokens else "", MUTED),),
            "USAGE": (*gauge(fullest, 6), gap(), say(fullest.window, MUTED)) if fullest else (),
        }
        signs = ("▸" if chosen else " ") + ("+" if credential.name in session.marked_credentials else " ")
        line = fit((Span(signs, TITLE), *table.row(columns, cells)), width)
        return on("selection", line) if chosen else line

    def _cause(self, credential: Credential) -> Line:
        if not (quarantine := credential.quarantine):
            return (Span("   ↳ ", MUTED), say(credential.suspect or "", MUTED))
        why = ": ".join(filter(None, (f"by {quarantine.by}", quarantine.model, quarantine.reason)))
        until = Span(f"until {release_time(quarantine, self.session.now)} ", BAD)
        return (Span("   ↳ ", MUTED), until, say(why, MUTED))


def _columns(credentials: list[Credential], width: int) -> tuple[Column, ...]:
    columns = (
        Column("NAME", max(4, min(max(cell_len(each.name[:40]) for each in credentials), 28, width // 3))),
        Column(" STATE", STATE_WIDTH),
        Column("AGENTS", 6, 2, right=True),
        Column("TOKENS", 6, 3, right=True),
        Column("USAGE", 14 if any(each.meters for each in credentials) else 0, 1),
    )
    return table.choose(columns, width)
