"""Tells whether what stands in an answer's place reads as an error. A release that no rule knows may draw one there."""

import re

from fleetview.core.model.enums import Cause
from fleetview.core.model.values import Fault
from fleetview.core.screen.matching import Hit, first_hit
from fleetview.core.screen.rules import Region, Rulebook
from fleetview.core.screen.wrapping import join_rows

_LONGEST_ERROR = 1200
_REPLIES_KEPT = 256
# Room for the name of a provider or a status code. Prose that mentions an error has more before it, or a quote mark.
_LEAD_IN = re.compile(r"[^\"'`“‘]{0,32}")
_SUBJECT = (
    r"(?:api|provider|model|server|request|retry|connection|network|stream|auth\w*|internal|unknown|unexpected|fatal)"
)
_STATUS = r"(?:unauthorized|payment required|forbidden|bad request|too many requests|overloaded|service unavailable)"
_OPENINGS = (
    rf"(?:{_SUBJECT} )*\w*(?:error|exception)(?: ?[:(\[{{·]| \d{{3}}\b|\W*$)",  # "APIError: …", "Server error."
    rf"(?:{_SUBJECT} )+(?:failed|failure|timed out)(?: ?[:(·]| with | after |\W*$)",
    rf"(?:http |status )?[45]\d\d ?(?:[:{{(]|{_STATUS})",
    rf"{_STATUS}(?::|\W*$)",
    r'(?:type\W+)?error" ?[:,]',  # JSON
    rf"an? (?:{_SUBJECT} )?error (?:has )?occurred|something went wrong(?::|\W*$)",
)
_OPENS_AS_ERROR = re.compile(rf"\W*(?:{'|'.join(_OPENINGS)})", re.IGNORECASE)


def fault_in_reply(reply: str | None, rulebook: Rulebook) -> Fault | None:
    """An error ends a turn, so only the last paragraph counts, and not where an earlier one introduces a quotation."""
    if not reply:
        return None
    *earlier, last = reply.strip().split("\n\n")
    if len(last) > _LONGEST_ERROR or any(paragraph.rstrip().endswith(":") for paragraph in earlier):
        return None
    known = rulebook.judged_replies
    if last not in known:
        if len(known) >= _REPLIES_KEPT:
            known.clear()
        known[last] = _fault_in_paragraph(last, rulebook)
    return known[last]


def _fault_in_paragraph(paragraph: str, rulebook: Rulebook) -> Fault | None:
    text = join_rows(paragraph)
    hit = first_hit(rulebook.notice_rules[Region.ERROR], text)
    cause = hit.rule.cause if hit else None
    is_known_error = hit is not None and cause is not None and _opens_with(hit)
    if not is_known_error and not _OPENS_AS_ERROR.match(text):
        return None
    # The words may be the model's own after all, so they never quarantine a credential.
    return Fault(Cause.DOUBTFUL if cause is Cause.SPENT else cause or Cause.OTHER, text)


def _opens_with(hit: Hit) -> bool:
    return bool(_LEAD_IN.fullmatch(hit.found.string, 0, hit.found.start()))
