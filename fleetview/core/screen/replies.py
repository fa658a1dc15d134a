"""Tells whether what stands in an answer's place reads as an error. A release that no rule knows may draw one there."""

import re

from fleetview.core.model.enums import Cause
from fleetview.core.model.values import Fault
from fleetview.core.screen.matching import Hit, first_hit
from fleetview.core.screen.rules import Region, Rulebook
from fleetview.core.screen.wrapping import join_rows

_LONGEST_ERROR = 1200
_REPLIES_KEPT = 256
_LONGEST_ADVICE = 160
# Known words that are shorter, such as "rate limit", are also found in ordinary sentences.
_SHORTEST_TELLING_WORDING = 20
# Room for the name of a provider or a status code. Prose that mentions an error has more before it, or a quote mark.
_LEAD_IN = re.compile(r"[^\"'`“‘]{0,32}")
_SUBJECT = (
    r"(?:api|provider|model|server|request|retry|connection|network|stream|auth\w*|internal|unknown|unexpected|fatal)"
)
_STATUS = r"(?:unauthorized|payment required|forbidden|bad request|too many requests|overloaded|service unavailable)"
_SIGNS = r"[^\w`*•-]*"  # but none that starts an item of a list, or code
_OPENINGS = (
    r"(?:failed|unable) to (?:send|fetch|connect|reach|stream|authenticate)\b[^.]{0,60}:",
    rf"(?:{_SUBJECT} )*\w*(?:error|exception)(?: ?[:(\[{{·]| \d{{3}}\b|\W*$)",  # "APIError: …", "Server error."
    rf"(?:{_SUBJECT} )+(?:failed|failure|timed out)(?: ?[:(·]| with | after |\W*$)",
    rf"(?:http |status )?[45]\d\d ?(?:[:{{(]|{_STATUS})",
    rf"{_STATUS}(?::|\W*$)",
    r'(?:type\W+)?error" ?[:,]',  # JSON
    rf"an? (?:{_SUBJECT} )?error (?:has )?occurred|something went wrong(?::|\W*$)",
)
_OPENS_AS_ERROR = re.compile(rf"{_SIGNS}(?:{'|'.join(_OPENINGS)})", re.IGNORECASE)


def fault_in_reply(reply: str | None, rulebook: Rulebook) -> Fault | None:
    """An error ends a turn, so it is the last paragraph, or the last but for a line of advice."""
    if not reply:
        return None
    paragraphs = reply.strip().split("\n\n")
    fault = _fault_in(paragraphs[-1], rulebook)
    if fault is None and len(paragraphs) > 1 and len(paragraphs.pop()) <= _LONGEST_ADVICE:
        fault = _fault_in(paragraphs[-1], rulebook)
        if fault and fault.cause is Cause.OTHER:
            return None  # Only a provider's known words outweigh a later paragraph.
    return None if fault is None or _is_quoted(paragraphs, rulebook) else fault


def _is_quoted(paragraphs: list[str], rulebook: Rulebook) -> bool:
    """Whether a paragraph that ends in a colon introduces the errors at the end."""
    for paragraph in reversed(paragraphs):
        if _fault_in(paragraph, rulebook) is None:
            return paragraph.rstrip().endswith(":")
    return False


def _fault_in(paragraph: str, rulebook: Rulebook) -> Fault | None:
    if len(paragraph) > _LONGEST_ERROR:
        return None
    known = rulebook.judged_replies
    if paragraph not in known:
        if len(known) >= _REPLIES_KEPT:
            known.clear()
        known[paragraph] = _judge(join_rows(paragraph), rulebook)
    return known[paragraph]


def _judge(text: str, rulebook: Rulebook) -> Fault | None:
    hit = first_hit(rulebook.notice_rules[Region.ERROR], text)
    cause = hit.rule.cause if hit else None
    is_known_error = hit is not None and cause is not None and _opens_with(hit)
    if not is_known_error and not _OPENS_AS_ERROR.match(text):
        return None
    # The words may be the model's own after all, so they never quarantine a credential.
    return Fault(Cause.DOUBTFUL if cause is Cause.SPENT else cause or Cause.OTHER, text)


def _opens_with(hit: Hit) -> bool:
    found = hit.found
    if hit.text.startswith(("- ", "* ", "• ")) or not _LEAD_IN.fullmatch(found.string, 0, found.start()):
        return False
    before = found.string[: found.start()][-1:]
    after = found.string[found.end() :][:1]
    is_whole_clause = not before.isalpha() and not after.isalpha()
    return len(found[0]) >= _SHORTEST_TELLING_WORDING or is_whole_clause or hit.rule.cause is Cause.SPENT
