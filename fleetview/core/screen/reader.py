"""Reads one screen: its structure first, then what it is doing now, then how its newest turn ended.

Each function here leaves out any of the user's rules that runs out of time.
"""

from typing import NamedTuple

from fleetview.core.model.enums import Activity
from fleetview.core.model.parsed_screen import NearMiss, ParsedScreen, ScreenPart
from fleetview.core.model.records import Ending
from fleetview.core.model.screen import Screen
from fleetview.core.screen import conversation
from fleetview.core.screen.activity import ActivityMatch, find_activity
from fleetview.core.screen.canvas import prepare_canvas
from fleetview.core.screen.faults import ScreenEnding, ending_at_rest, ending_while_running
from fleetview.core.screen.matching import Hit, classify
from fleetview.core.screen.menus import DialogReading, read_dialog
from fleetview.core.screen.misses import find_near_misses
from fleetview.core.screen.notices import FinalNotice
from fleetview.core.screen.parts import find_parts
from fleetview.core.screen.patterns import squeeze
from fleetview.core.screen.replies import fault_in_reply
from fleetview.core.screen.rules import Layout, Region, Rulebook
from fleetview.core.screen.structure import SPEECH, Block, Structure, find_structure
from fleetview.core.screen.views import find_view

__all__ = ["classify", "near_misses", "read_activity", "read_screen", "screen_parts"]

_NO_DIALOG = DialogReading()


class _Findings(NamedTuple):
    notice: FinalNotice
    activity: ActivityMatch | None
    ending: ScreenEnding


def read_screen(screen: Screen, rulebook: Rulebook) -> ParsedScreen:
    def read(rules: Rulebook) -> ParsedScreen:
        return _describe(screen, _examine(screen, rules), rules)

    return rulebook.apply(read)


def read_activity(screen: Screen, rulebook: Rulebook) -> Activity | None:
    """The `activity` alone, which costs less. None where no rule gives one, or where the screen also shows an error."""

    def read(rules: Rulebook) -> Activity | None:
        _, activity, ending = _examine(screen, rules)
        return activity.hit.rule.activity if activity and not ending.fault else None

    return rulebook.apply(read)


def near_misses(screen: Screen, rulebook: Rulebook) -> tuple[NearMiss, ...]:
    """The rules whose words are on the screen and that did not decide, each with the reason."""

    def explain(rules: Rulebook) -> tuple[NearMiss, ...]:
        findings = _examine(screen, rules)
        return find_near_misses(_describe(screen, findings, rules), findings.notice, rules)

    return rulebook.apply(explain)


def screen_parts(screen: Screen, rulebook: Rulebook) -> tuple[ScreenPart, ...]:
    """The screen's blocks and the parts of its frame, from the top. A row is in one part at most."""
    return rulebook.apply(lambda rules: find_parts(_examine(screen, rules).notice.structure))


def _examine(screen: Screen, rulebook: Rulebook) -> _Findings:
    structure = find_structure(prepare_canvas(screen.rows, rulebook.layout), rulebook)
    notice = FinalNotice(screen, structure, rulebook)
    activity = find_activity(structure, screen.title, rulebook, turn_open=False)
    if activity and activity.is_running:
        return _Findings(notice, activity, ending_while_running(notice, rulebook, activity.hit))
    notice.find()
    ending = ending_at_rest(notice, rulebook)
    if not ending.ending and notice.speech and notice.speech.region is not Region.BANNER:
        activity = find_activity(structure, screen.title, rulebook, turn_open=True)
    if activity and activity.hit.rule.activity is Activity.BUSY and not ending.fault:
        ending = ScreenEnding()
    return _Findings(notice, activity, ending)


def _describe(screen: Screen, findings: _Findings, rulebook: Rulebook) -> ParsedScreen:
    layout = rulebook.layout
    notice, activity, ending = findings
    structure = notice.structure
    speech = notice.speech if notice.hits else _last_speech(structure)
    activity_rule = activity.hit.rule if activity else None
    decisive = _decisive_hit(activity, ending)
    above_prompt = conversation.above_newest_prompt(structure)
    reply = conversation.reply(speech, structure, layout)
    earlier_reply = conversation.reply(above_prompt[0] if above_prompt else None, structure, layout)
    is_ready = activity_rule is not None and activity_rule.activity is Activity.READY
    model = conversation.model(structure, layout)
    dialog = _NO_DIALOG
    if activity and activity.region is Region.DIALOG:
        dialog = read_dialog(structure.frame[Region.DIALOG], structure.canvas, screen)
    return ParsedScreen(
        activity=activity_rule.activity if activity_rule and activity_rule.activity else Activity.UNKNOWN,
        reason=activity.reason(speech) if activity else "",
        rule=decisive.rule.id if decisive else None,
        row=structure.canvas.row_at(decisive.offset) if decisive and decisive.offset is not None else None,
        fault=ending.fault,
        ending=ending.ending,
        in_turn=activity_rule is not None and activity_rule.in_turn,
        resumes=ending.resumes,
        prompts=conversation.prompts(structure, layout),
        reply=reply,
        reply_fault=fault_in_reply(reply, rulebook) if is_ready else None,
        is_empty=speech is not None and speech.region is Region.BANNER,
        earlier_reply=earlier_reply,
        earlier_reply_fault=fault_in_reply(earlier_reply, rulebook),
        joins=conversation.follows_tool(above_prompt),
        dialog_text=dialog.text,
        hides_question=_is_only_announced(activity) or _is_preview(dialog.text, layout),
        menu=dialog.menu,
        draft=conversation.draft(screen, structure, layout),
        queued=conversation.queued(structure, rulebook),
        background=conversation.background(structure, layout),
        view=find_view(structure, rulebook),
        may_be_scrolled=layout.scrolls_unmarked,
        is_guessed=structure.is_guessed,
        model=model,
        next_model=conversation.next_model(structure, layout) if model else None,
        progress=conversation.progress(structure),
    )


def _is_only_announced(activity: ActivityMatch | None) -> bool:
    """A title or a footer can say that a dialog waits, while the screen shows something else or is being redrawn."""
    if activity is None or activity.hit.rule.activity is not Activity.DIALOG:
        return False
    return activity.region in (Region.TITLE, Region.FOOTER)


def _is_preview(dialog_text: str, layout: Layout) -> bool:
    return bool(dialog_text and layout.choice_preview and layout.choice_preview.search(squeeze(dialog_text)))


def _decisive_hit(activity: ActivityMatch | None, ending: ScreenEnding) -> Hit | None:
    """An unusual ending says more about a screen than its activity does."""
    if ending.fault or ending.ending not in (None, Ending.FINISHED):
        return ending.hit
    return activity.hit if activity else None


def _last_speech(structure: Structure) -> Block | None:
    return next((block for block in reversed(structure.blocks) if block.region in SPEECH), None)
