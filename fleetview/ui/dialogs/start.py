"""The form for a new worker."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleetview.core.model.errors import UsageError
from fleetview.core.model.screen import Line
from fleetview.engine.fleet import StartRequest
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.fields import FormRow, LabelledField, PickField, PromptField
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import MUTED
from fleetview.ui.lines.text import wrap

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

    def __init__(self, credentials_by_agent: Mapping[str, Sequence[str]], draft: StartRequest) -> None:
        self._credentials_by_agent = credentials_by_agent
        self._agent = PickField(list(credentials_by_agent), draft.agent)
        self._credential = PickField(self._credentials(), draft.credential)
        self._worker_name = LabelledField("Name", "optional", draft.name or "")
        self._folder = LabelledField("Folder", "this console's own", draft.folder or "")
        self._worktree = LabelledField("Worktree", "a branch, for a git worktree of its own", draft.worktree or "")
        self._options = LabelledField("Options", "for the CLI, as in a shell", shlex.join(draft.arguments))
        self._prompt = PromptField(draft.prompt or "", hint="the first one, optional; ctrl+j starts a new line")
        self._rows = [
            FormRow("Agent", self._agent),
            self._worker_name,
            self._folder,
            FormRow("Credential", self._credential),
            self._worktree,
            self._options,
            FormRow("Prompt", self._prompt),
        ]
        super().__init__("Start an agent", [Choice("Start", "enter", self._form_to_start)], self._rows)

    def body_lines(self, width: int) -> list[Line]:
        return wrap("It gets a new tmux session, with this console's environment.", width, MUTED)

    def fit_fields(self, most_rows: int) -> int:
        other_rows = len(self._rows) - 1
        prompt_rows = clamp(most_rows - other_rows, 1, _PROMPT_ROWS)
        self._prompt.styles.height = prompt_rows
        return other_rows + prompt_rows

    def on_pick_field_changed(self, event: PickField.Changed) -> None:
        if event.field is self._agent:
            self._credential.offer(self._credentials())

    def cancelled_result(self) -> StartForm:
        try:
            arguments = self._arguments()
        except UsageError:
            arguments = self._options.text.split()
        return StartForm(self._request(arguments), should_start=False)

    def _credentials(self) -> list[str]:
        return [_AUTOMATIC, *self._credentials_by_agent[self._agent.value]]

    def _form_to_start(self) -> StartForm:
        return StartForm(self._request(self._arguments()), should_start=True)

    def _arguments(self) -> list[str]:
        try:
            return shlex.split(self._options.text)
        except ValueError as error:
            raise UsageError(f"The options cannot be read: {str(error).lower()}.") from error

    def _request(self, arguments: Sequence[str]) -> StartRequest:
        return StartRequest(
            agent=self._agent.value,
            name=self._worker_name.text or None,
            folder=_expanded(self._folder.text) or None,
            credential=self._credential.value if self._credential.position else None,
            worktree=self._worktree.text or None,
            prompt=self._prompt.text if self._prompt.text.strip() else None,
            arguments=tuple(arguments),
        )


def _expanded(folder: str) -> str:
    """As a shell would, it leaves a tilde alone that names no user."""
    if folder.startswith("~"):
        with suppress(RuntimeError, ValueError):
            return str(Path(folder).expanduser())
    return folder
