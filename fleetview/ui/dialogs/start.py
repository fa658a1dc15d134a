"""The form for a new worker."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleetview.core.model.errors import UsageError
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.core.model.screen import Line
from fleetview.core.model.view import Credential
from fleetview.engine.fleet import StartRequest
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.fields import FormRow, LabelledField, PickField, PromptField
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import MUTED, WARNING
from fleetview.ui.lines.text import wrap
from fleetview.ui.sources import Sources

_AUTOMATIC = "automatic"
_PROMPT_ROWS = 4


class StartForm(NamedTuple):
    """What was entered. It is returned on cancelling too, so that it is not lost."""

    request: StartRequest
    should_start: bool


class StartDialog(Dialog[StartForm]):
    """Only the agent is needed, so enter alone starts one."""

    WIDTH = 96
    AUTO_FOCUS = "PickField"

    def __init__(
        self, agents: Sequence[str], sources: Sources, credentials: Sequence[Credential], draft: StartRequest
    ) -> None:
        self._sources = sources
        self._usable = credentials
        # A draft keeps its host even if that has gone, so that it never starts somewhere else unnoticed.
        hosts = list(dict.fromkeys([*sources.hosts, draft.host]))
        self._agent = PickField(agents, draft.agent)
        self._host = PickField(hosts, draft.host)
        self._credential = PickField(self._credentials(), draft.credential)
        self._worker_name = LabelledField("Name", "optional", draft.name or "")
        self._folder = LabelledField("Folder", self._folder_hint(), draft.folder or "")
        self._worktree = LabelledField("Worktree", "a branch, for a git worktree of its own", draft.worktree or "")
        self._options = LabelledField("Options", "for the CLI, as in a shell", shlex.join(draft.arguments))
        self._prompt = PromptField(draft.prompt or "", hint="the first one, optional; ctrl+j starts a new line")
        self._rows = [
            FormRow("Agent", self._agent),
            *([FormRow("Host", self._host)] if len(hosts) > 1 else []),
            self._worker_name,
            self._folder,
            FormRow("Credential", self._credential),
            self._worktree,
            self._options,
            FormRow("Prompt", self._prompt),
        ]
        super().__init__("Start an agent", [Choice("Start", "enter", self._form_to_start)], self._rows)

    def body_lines(self, width: int) -> list[Line]:
        host = self._host.value
        if self._sources.is_host_silent(host):
            return wrap(f"{host} is unreachable, so nothing can be started there now.", width, WARNING)
        if host != LOCAL_HOST:
            return wrap(f"It gets a new tmux session on {host}, with fleetview's environment there.", width, MUTED)
        return wrap("It gets a new tmux session, with this console's environment.", width, MUTED)

    def fit_fields(self, most_rows: int) -> int:
        other_rows = len(self._rows) - 1
        prompt_rows = clamp(most_rows - other_rows, 1, _PROMPT_ROWS)
        self._prompt.styles.height = prompt_rows
        return other_rows + prompt_rows

    def on_pick_field_changed(self, event: PickField.Changed) -> None:
        if event.field in (self._agent, self._host):
            self._credential.offer(self._credentials())
        if event.field is self._host:
            self._folder.show_hint(self._folder_hint())
            self.lay_out()

    def cancelled_result(self) -> StartForm:
        try:
            arguments = self._arguments()
        except UsageError:
            arguments = self._options.text.split()
        return StartForm(self._request(arguments), should_start=False)

    def _credentials(self) -> list[str]:
        wanted = (self._host.value, self._agent.value)
        names = [credential.ref.name for credential in self._usable if (credential.host, credential.agent) == wanted]
        return [_AUTOMATIC, *names]

    def _folder_hint(self) -> str:
        return "this console's own" if self._host.value == LOCAL_HOST else f"a path on {self._host.value}"

    def _form_to_start(self) -> StartForm:
        return StartForm(self._request(self._arguments()), should_start=True)

    def _arguments(self) -> list[str]:
        try:
            return shlex.split(self._options.text)
        except ValueError as error:
            raise UsageError(f"The options cannot be read: {str(error).lower()}.") from error

    def _request(self, arguments: Sequence[str]) -> StartRequest:
        # Only a host itself knows what a tilde stands for there.
        folder = _expanded(self._folder.text) if self._host.value == LOCAL_HOST else self._folder.text
        return StartRequest(
            agent=self._agent.value,
            name=self._worker_name.text or None,
            folder=folder or None,
            credential=self._credential.value if self._credential.position else None,
            worktree=self._worktree.text or None,
            prompt=self._prompt.text if self._prompt.text.strip() else None,
            arguments=tuple(arguments),
            host=self._host.value,
        )


def _expanded(folder: str) -> str:
    """As a shell would, it leaves a tilde alone that names no user."""
    if folder.startswith("~"):
        with suppress(RuntimeError, ValueError):
            return str(Path(folder).expanduser())
    return folder
