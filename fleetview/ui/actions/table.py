"""Everything that the operator can do. This one table feeds the keys, the footer, the help and the palette."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from fleetview.core.model.view import Pane
from fleetview.ui.actions import (
    answers,
    changes,
    credentials,
    general,
    history,
    hosts,
    panes,
    prompts,
    queue,
    recovery,
    reports,
    restart,
    usage,
    workers,
)
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.reach import reaches_credentials, reaches_selected, reaches_targets
from fleetview.ui.dialogs.entries import Entry
from fleetview.ui.format.badges import pane_badge
from fleetview.ui.keys import Keymap
from fleetview.ui.panels.panel import ALL_THE_WAY
from fleetview.ui.roster import is_stale
from fleetview.ui.state import PanelId, UiState


class Action(NamedTuple):
    """One row of the table. Its name, which is its key there, is what `[keys]` in the settings refers to."""

    keys: str  # The default ones, separated by spaces.
    title: str
    run: Callable[[ActionContext], None]
    can_reach: Callable[[UiState], bool] = lambda state: True  # It refuses the action for agents that are stale.


def _open_help(context: ActionContext) -> None:
    from fleetview.ui.dialogs.help import HelpDialog

    context.host.open_dialog(HelpDialog(_allowed_entries(context)))


def _open_palette(context: ActionContext) -> None:
    from fleetview.ui.dialogs.palette import PaletteDialog

    entries = [entry for entry in _allowed_entries(context) if entry.name not in ("palette", "stop_typing")]
    for pane in context.state.roster:
        title = f"show this agent ({'stale' if is_stale(pane) else pane_badge(pane).word.lower()})"
        entries.append(Entry(pane.name, title, partial(context.navigation.reveal, pane.id)))
    context.host.open_dialog(PaletteDialog(entries))


def _focus(panel: PanelId) -> Callable[[ActionContext], None]:
    return lambda context: context.navigation.focus(panel)


def _move(by: int) -> Callable[[ActionContext], None]:
    return lambda context: context.navigation.move(by)


def _on_targets(run: Callable[[ActionContext, Sequence[Pane]], None]) -> Callable[[ActionContext], None]:
    return lambda context: run(context, context.state.targets)


ACTING_GROUPS = ("Act", "Workers")  # `--read-only` removes them.
GROUPS = {
    "Triage": {
        "next": Action("n", "next in need, or next match", partial(hosts.go_to_next, 1)),
        "previous": Action("N", "previous in need, or match", partial(hosts.go_to_next, -1)),
        "filter": Action("/", "filter agents; search a transcript", general.filter_or_search),
        "group": Action(
            "b", "group: host, session, credential, state", lambda context: context.navigation.cycle_grouping()
        ),
        "fold": Action("f", "unfold incidents, tool output, edits", lambda context: context.navigation.toggle_fold()),
        "explain": Action("e", "explain the verdict", reports.explain, reaches_selected),
        "turns": Action("t", "list the agent's turns", history.list_turns, reaches_selected),
        "history": Action("F", "search every prompt and answer", history.search),
        "digest": Action("A", "what happened while you were away", history.show_digest),
        "diff": Action("d", "show what the agent has changed", changes.show_diff, reaches_selected),
        "pager": Action("|", "its diff in your pager or diff tool", changes.page_diff, reaches_selected),
        "copy": Action("y", "copy the answer", reports.copy_answer),
    },
    "Act": {
        "approve": Action("Y", "approve what the agent asks, once", partial(answers.answer, "yes"), reaches_selected),
        "deny": Action("D", "deny what the agent asks", partial(answers.answer, "no"), reaches_selected),
        "choose": Action("#", "answer its question by number", answers.choose, reaches_selected),
        "type": Action("i", "type into the pane", panes.start_typing, reaches_selected),
        "stop_typing": Action("ctrl+]", "stop typing into the pane", lambda context: context.navigation.stop_typing()),
        "prompt": Action("p", "send a prompt, or queue it", prompts.prompt, reaches_targets),
        "queue": Action("O", "see and change the agent's orders", queue.show_queue, reaches_selected),
        "interrupt": Action("I", "interrupt the turn", panes.interrupt, reaches_targets),
        "go_to": Action("o", "go to the pane in tmux", panes.go_to, reaches_selected),
        "acknowledge": Action("a", "acknowledge until its state changes", panes.acknowledge, reaches_targets),
        "settle": Action("s", "force-settle the open turn", panes.settle, reaches_targets),
        "quarantine": Action("x", "quarantine the credential", credentials.quarantine, reaches_credentials),
        "release": Action("u", "release the credential", credentials.release, reaches_credentials),
        "mark": Action("space", "mark, to act on several at once", lambda context: context.navigation.mark()),
        "mark_all": Action("*", "mark all that are listed", lambda context: context.navigation.mark_all()),
    },
    "Workers": {
        "start": Action("S", "start an agent", workers.start),
        "recover": Action("r", "resume at the reset, move, or retry", recovery.recover, reaches_targets),
        "restart": Action("c", "restart; carry over to a credential", _on_targets(restart.restart), reaches_targets),
        "restore": Action("R", "restore the agents that were lost", recovery.restore),
        "rename": Action("m", "rename the agent", workers.rename, reaches_selected),
        "close": Action("X", "close the agent for good", _on_targets(restart.close), reaches_targets),
        "workers": Action("W", "list all workers, also ended ones", workers.list_workers),
    },
    "View": {
        "wall": Action("w", "the wall of live panes", lambda context: context.navigation.toggle_wall()),
        "view": Action("v", "stack raw over transcript", lambda context: context.navigation.toggle_stacked()),
        "zoom": Action("z", "zoom the panel", lambda context: context.navigation.toggle_zoom()),
        "fleet": Action("1", "the fleet", _focus(PanelId.FLEET)),
        "raw": Action("2", "the raw pane", _focus(PanelId.RAW)),
        "transcript": Action("3", "the transcript", _focus(PanelId.TRANSCRIPT)),
        "credentials": Action("4", "the credentials", _focus(PanelId.CREDENTIALS)),
        "events": Action("5", "the events", _focus(PanelId.EVENTS)),
        "usage": Action("U", "usage, cost and headroom", usage.show_usage),
        "hosts": Action("H", "the hosts and tmux servers; retry", hosts.show_hosts),
        "palette": Action(":", "find an action or an agent", _open_palette),
        "help": Action("?", "keys, badges and signs", _open_help),
        "quit": Action("q ctrl+c", "quit; the agents go on", general.leave),
    },
    "Move": {
        "down": Action("j down", "down", _move(1)),
        "up": Action("k up", "up", _move(-1)),
        "left": Action("h left", "pan left", lambda context: context.navigation.pan(-1)),
        "right": Action("l right", "pan right", lambda context: context.navigation.pan(1)),
        "page_down": Action("pagedown ctrl+d", "a page down", lambda context: context.navigation.move_pages(1)),
        "page_up": Action("pageup ctrl+u", "a page up", lambda context: context.navigation.move_pages(-1)),
        "top": Action("g home", "to the start", _move(-ALL_THE_WAY)),
        "bottom": Action("G end", "to the end, and follow it", _move(ALL_THE_WAY)),
        "next_agent": Action("J", "next agent, from any panel", lambda context: context.state.move_selection(1)),
        "previous_agent": Action(
            "K", "previous agent, from any panel", lambda context: context.state.move_selection(-1)
        ),
        "next_panel": Action("tab", "next panel", lambda context: context.navigation.cycle_focus(1)),
        "previous_panel": Action("shift+tab", "previous panel", lambda context: context.navigation.cycle_focus(-1)),
        "open": Action("enter", "open what is under the cursor", general.open_selected),
        "back": Action("escape", "back; clear marks or the filter", lambda context: context.navigation.back()),
    },
}
ACTIONS = {name: action for group in GROUPS.values() for name, action in group.items()}
FORMER_NAMES = {"carry_over": "restart"}
# Settings that are older than these actions may have given their keys to others, and must keep working.
_LATER_ACTIONS = (
    "approve",
    "deny",
    "choose",
    "queue",
    "start",
    "recover",
    "restore",
    "rename",
    "close",
    "workers",
    "hosts",
    "history",
    "digest",
    "usage",
    "diff",
    "pager",
)


def load_keymap(chosen: Mapping[str, str]) -> Keymap:
    return Keymap({name: action.keys for name, action in ACTIONS.items()}, chosen, _LATER_ACTIONS, FORMER_NAMES)


def is_allowed(state: UiState, name: str) -> bool:
    return not (state.read_only and any(name in GROUPS[group] for group in ACTING_GROUPS))


def perform(context: ActionContext, name: str) -> None:
    action = ACTIONS[name]
    if not is_allowed(context.state, name):
        context.state.refuse("This console is read-only")
    elif action.can_reach(context.state):
        action.run(context)


def _allowed_entries(context: ActionContext) -> list[Entry]:
    entries = []
    for group, actions in GROUPS.items():
        for name, action in actions.items():
            if is_allowed(context.state, name):
                keys = " ".join(context.state.keymap.labels(name))
                entries.append(Entry(name, action.title, partial(perform, context, name), keys, group))
    return entries
