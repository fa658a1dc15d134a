"""The bottom line: the keys that apply now, the filter being typed, or the way out of typing."""

from collections.abc import Iterator

from textual.geometry import Region

from fleetview.core.model.enums import State
from fleetview.core.model.screen import Line, Span
from fleetview.ui.actions import is_allowed, perform
from fleetview.ui.desk import Desk
from fleetview.ui.dialogs.handoffs import is_stranded
from fleetview.ui.dialogs.orders import can_interrupt
from fleetview.ui.draw.inks import MUTED, PLAIN, TITLE, WARNING, loud
from fleetview.ui.draw.lines import fit, gap, on, say, spread, text_of, width_of
from fleetview.ui.frame import Layer
from fleetview.ui.session import Place

_WORDS = {"next": "next in need", "go_to": "go to", "carry_over": "carry over", "acknowledge": "ack", "explain": "why"}


def footer(desk: Desk, region: Region) -> Layer:
    session, width = desk.session, region.width
    if typing := session.typing:
        name = say(typing.pane.name[:30]).text
        hitch = f"{name} has gone" if typing.lost else f"a key did not reach {name}" if typing.broken else ""
        state = f"{hitch}, and keys go nowhere" if hitch else f"every key goes to {name}"
        banner = Span(f" TYPING   {session.keymap.label('stop_typing')} stops   {state}", PLAIN)
        return Layer(region, [(Span(text_of(fit((banner,), width)), loud(WARNING)),)])
    if field := desk.editing:
        label = Span(" filter / " if field is session.filter else " search / ", TITLE)
        line = spread((label, *field.lines(width - 12, True)[0]), (Span("enter keeps, esc clears ", MUTED),), width)
        return Layer(region, [on("surface", line)])
    return _hints(desk, region)


def _hints(desk: Desk, region: Region) -> Layer:
    def face(name: str) -> Line:
        word = "next match" if name == "next" and desk.is_searching else _WORDS.get(name, name)
        word = "unfold" if name == "fold" and _is_folded(desk) else word
        word = "search" if name == "filter" and desk.session.focus is Place.TRANSCRIPT else word
        return (gap(), Span(desk.session.keymap.label(name), TITLE), Span(f" {word} ", PLAIN))

    last = ["help", "quit"]
    room = region.width - sum(width_of(face(name)) for name in last)
    names = []
    for name in _applicable(desk):
        if is_allowed(desk, name) and desk.session.keymap.keys[name] and width_of(face(name)) <= room:
            names.append(name)
            room -= width_of(face(name))
    faces = [*map(face, names), (gap(max(0, room)),), *map(face, last)]
    owners = [name for name, line in zip([*names, "", *last], faces, strict=True) for _ in range(width_of(line))]
    line = fit(tuple(span for each in faces for span in each), region.width)
    return Layer(region, [on("surface", line)], lambda x, y: perform(desk, owners[x]) if owners[x] else None)


def _is_folded(desk: Desk) -> bool:
    return not desk.transcript.unfolded if desk.session.focus is Place.TRANSCRIPT else desk.session.folded


def _applicable(desk: Desk) -> Iterator[str]:
    """The most pressing first, because a narrow terminal shows only the first few."""
    session, pane, targets = desk.session, desk.session.pane, desk.session.targets
    benched = any(credential.quarantine for credential in session.target_credentials)
    if session.focus is Place.CREDENTIALS:
        yield from ("open", *["release"] * benched, "quarantine", "mark", "back", "zoom", "palette")
        return
    if pane is None:
        yield from ("back", "filter") if session.filter.text else ("palette",)
        return
    blocked, reading = pane.state is State.NEEDS_INPUT, session.focus is Place.TRANSCRIPT
    hints = {
        "next": True,
        "back": desk.layout.zoomed or session.focus is not Place.FLEET or bool(session.marked or session.filter.text),
        "type": blocked,
        "settle": any(each.state is State.STALLED and each.open_turn for each in targets),
        "release": benched,
        "carry_over": any(each.incident or each.state is State.EXHAUSTED for each in targets),
        "explain": True,
        "acknowledge": any(each.needs_operator for each in targets),
        "filter": True,
        "fold": reading or len(session.under_cursor) > 1 or not session.folded,
        "copy": bool(pane.turn and pane.turn.answer),
        "prompt": not blocked and not is_stranded(pane),
        "interrupt": any(map(can_interrupt, targets)),
    }
    yield from (name for name, applies in hints.items() if applies)
    yield from ("wall", *["type"] * (not blocked), "go_to", "turns", *["quarantine"] * (not benched))
    yield from ("mark", "view", "zoom", "group", "palette")
