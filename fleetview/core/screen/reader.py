"""Reads one screen: its structure first, then what it is doing now, then how its newest turn ended."""

from fleetview.core.model.enums import Activity
from fleetview.core.model.parsed_screen import NearMiss, ParsedScreen
from fleetview.core.model.records import Ending
from fleetview.core.model.screen import Screen
from fleetview.core.screen import conversation
from fleetview.core.screen.activity import Moment, find_moment
from fleetview.core.screen.canvas import prepare_canvas
from fleetview.core.screen.faults import Close, close_at_rest, close_while_running
from fleetview.core.screen.matching import classify
from fleetview.core.screen.misses import find_near_misses
from fleetview.core.screen.notices import LastWord
from fleetview.core.screen.rules import Region, Rulebook
from fleetview.core.screen.structure import SPEECH, Block, Structure, find_structure

__all__ = ["classify", "near_misses", "read_screen"]


def read_screen(screen: Screen, rulebook: Rulebook) -> ParsedScreen:
    return _read(screen, rulebook)[0]


def near_misses(screen: Screen, rulebook: Rulebook) -> tuple[NearMiss, ...]:
    """The rules whose words are on the screen and that did not decide, each with the reason."""
    return find_near_misses(*_read(screen, rulebook), rulebook)


def _read(screen: Screen, rulebook: Rulebook) -> tuple[ParsedScreen, LastWord]:
    structure = find_structure(prepare_canvas(screen.rows, rulebook.layout), rulebook)
    last_word = LastWord(screen, structure, rulebook)
    moment = find_moment(structure, screen.title, rulebook, turn_open=False)
    if moment and moment.is_running:
        return _describe(screen, last_word, rulebook, moment, close_while_running(last_word, rulebook, moment.hit))
    last_word.find()
    close = close_at_rest(last_word, rulebook)
    if not close.ending and last_word.speech and last_word.speech.region is not Region.BANNER:
        moment = find_moment(structure, screen.title, rulebook, turn_open=True)
    if moment and moment.hit.rule.activity is Activity.BUSY and not close.fault:
        close = Close()
    return _describe(screen, last_word, rulebook, moment, close)


def _describe(
    screen: Screen, last_word: LastWord, rulebook: Rulebook, moment: Moment | None, close: Close
) -> tuple[ParsedScreen, LastWord]:
    structure, layout = last_word.structure, rulebook.layout
    speech = last_word.speech if last_word.hits else _last_speech(structure)
    hit = moment.hit if moment else None
    decisive = close.hit if close.fault or close.ending not in (None, Ending.FINISHED) else hit
    above = conversation.above_newest_prompt(structure)
    reading = ParsedScreen(
        activity=(hit and hit.rule.activity) or Activity.UNKNOWN,
        reason=moment.reason(speech) if moment else "",
        rule=decisive.rule.id if decisive else None,
        row=structure.canvas.row_at(decisive.offset) if decisive and decisive.offset is not None else None,
        fault=close.fault,
        ending=close.ending,
        in_turn=bool(hit and hit.rule.in_turn),
        resumes=close.resumes,
        prompts=conversation.prompts(structure, layout),
        reply=conversation.reply(speech, structure, layout),
        earlier_reply=conversation.reply(above[0] if above else None, structure, layout),
        joins=conversation.follows_tool(above),
        draft=conversation.draft(screen, structure, layout),
        model=conversation.model(structure, layout),
        progress=conversation.progress(structure),
    )
    return reading, last_word


def _last_speech(structure: Structure) -> Block | None:
    return next((block for block in reversed(structure.blocks) if block.region in SPEECH), None)
