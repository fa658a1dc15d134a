"""Everything that the operator can do. This one table feeds the keys, the footer, the help and the palette."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from fleetview.ui import gestures
from fleetview.ui.desk import Desk
from fleetview.ui.dialogs import explanation, handoffs, orders, reports
from fleetview.ui.dialogs.guides import CommandPalette, Entry, help_dialog
from fleetview.ui.draw.badges import badge_of
from fleetview.ui.keys import Keymap
from fleetview.ui.panels.panel import FAR
from fleetview.ui.session import Place


class Action(NamedTuple):
    keys: str
    title: str
    run: Callable[[Desk], None]


def _open_help(desk: Desk) -> None:
    desk.session.dialog = help_dialog(_entries(desk))


def _open_palette(desk: Desk) -> None:
    actions = [entry for entry in _entries(desk) if entry.name not in ("palette", "stop_typing")]
    agents = [
        Entry("", pane.name, f"show this agent ({badge_of(pane).word.lower()})", "", partial(desk.reveal, pane.id))
        for pane in desk.session.view.panes
    ]
    desk.session.dialog = CommandPalette([*actions, *agents])


ACTS = "Act"  # the group that `--read-only` removes
TABLE = {
    "Triage": {
        "next": Action("n", "next in need, or next match", lambda d: d.go_to_next(1)),
        "previous": Action("N", "previous in need, or match", lambda d: d.go_to_next(-1)),
        "filter": Action("/", "filter agents; search a transcript", Desk.start_filter),
        "group": Action("b", "group by session, credential, state", Desk.cycle_grouping),
        "fold": Action("f", "unfold incidents, or tool output", Desk.toggle_fold),
        "explain": Action("e", "explain the verdict", lambda d: explanation.explain(d.session)),
        "turns": Action("t", "list the agent's turns", lambda d: reports.turns(d.session)),
        "copy": Action("y", "copy the answer", gestures.copy_answer),
    },
    ACTS: {
        "type": Action("i", "type into the pane", Desk.start_typing),
        "stop_typing": Action("ctrl+]", "stop typing into the pane", Desk.stop_typing),
        "prompt": Action("p", "send a prompt", lambda d: handoffs.prompt(d.session)),
        "interrupt": Action("I", "interrupt the turn", lambda d: orders.interrupt(d.session)),
        "go_to": Action("o", "go to the pane in tmux", gestures.go_to_pane),
        "acknowledge": Action("a", "acknowledge until its state changes", gestures.acknowledge),
        "settle": Action("s", "force-settle the open turn", lambda d: orders.settle(d.session)),
        "quarantine": Action("x", "quarantine the credential", lambda d: orders.quarantine(d.session)),
        "release": Action("u", "release the credential", lambda d: orders.release(d.session)),
        "carry_over": Action("c", "carry work to a healthy credential", lambda d: handoffs.carry_over(d.session)),
        "mark": Action("space", "mark, to act on several at once", lambda d: d.mark(everything=False)),
        "mark_all": Action("*", "mark all that are listed", lambda d: d.mark(everything=True)),
    },
    "View": {
        "wall": Action("w", "the wall of live panes", Desk.toggle_wall),
        "view": Action("v", "stack raw over transcript", Desk.toggle_stacked),
        "zoom": Action("z", "zoom the panel", Desk.toggle_zoom),
        "fleet": Action("1", "the fleet", lambda d: d.focus(Place.FLEET)),
        "raw": Action("2", "the raw pane", lambda d: d.focus(Place.RAW)),
        "transcript": Action("3", "the transcript", lambda d: d.focus(Place.TRANSCRIPT)),
        "credentials": Action("4", "the credentials", lambda d: d.focus(Place.CREDENTIALS)),
        "events": Action("5", "the events", lambda d: d.focus(Place.EVENTS)),
        "palette": Action(":", "find an action or an agent", _open_palette),
        "help": Action("?", "keys, badges and signs", _open_help),
        "quit": Action("q ctrl+c", "quit; the agents go on", gestures.leave),
    },
    "Move": {
        "down": Action("j down", "down", lambda d: d.focused.move(1)),
        "up": Action("k up", "up", lambda d: d.focused.move(-1)),
        "left": Action("h left", "pan left", lambda d: d.pan(-1)),
        "right": Action("l right", "pan right", lambda d: d.pan(1)),
        "page_down": Action("pagedown ctrl+d", "a page down", lambda d: d.focused.move(d.focused.page)),
        "page_up": Action("pageup ctrl+u", "a page up", lambda d: d.focused.move(-d.focused.page)),
        "top": Action("g home", "to the start", lambda d: d.focused.move(-FAR)),
        "bottom": Action("G end", "to the end, and follow it", lambda d: d.focused.move(FAR)),
        "next_agent": Action("J", "next agent, from any panel", lambda d: d.session.step(1)),
        "previous_agent": Action("K", "previous agent, from any panel", lambda d: d.session.step(-1)),
        "next_panel": Action("tab", "next panel", lambda d: d.cycle_focus(1)),
        "previous_panel": Action("shift+tab", "previous panel", lambda d: d.cycle_focus(-1)),
        "open": Action("enter", "open what is under the cursor", Desk.open),
        "back": Action("escape", "back; clear marks or the filter", Desk.back),
    },
}
ACTIONS = {name: action for group in TABLE.values() for name, action in group.items()}


def load_keymap(chosen: Mapping[str, str]) -> Keymap:
    return Keymap({name: action.keys for name, action in ACTIONS.items()}, chosen)


def is_allowed(desk: Desk, name: str) -> bool:
    return not (desk.session.read_only and name in TABLE[ACTS])


def perform(desk: Desk, name: str) -> None:
    if is_allowed(desk, name):
        ACTIONS[name].run(desk)
    else:
        desk.session.refuse("This console is read-only")


def _entries(desk: Desk) -> list[Entry]:
    return [
        Entry(group, name, action.title, " ".join(desk.session.keymap.labels(name)), partial(perform, desk, name))
        for group, actions in TABLE.items()
        for name, action in actions.items()
        if is_allowed(desk, name)
    ]
