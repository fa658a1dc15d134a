"""Finds the CLI's own final notice on the newest turn, and tells it from the same words in anyone else's text.

Position comes first: only what stands below the last prompt, answer and tool call can be a notice. A block that its
mark calls an error may have the words anywhere. Any other must begin with them. Where the mark names a tint, position
cannot tell, and the colour must agree as well.
"""

import re
from collections.abc import Iterator

from fleetview.core.model.enums import Cause
from fleetview.core.model.screen import Screen
from fleetview.core.screen.colours import is_plain, is_tinted
from fleetview.core.screen.matching import Hit, first_hit
from fleetview.core.screen.patterns import Words
from fleetview.core.screen.rules import Region, Rule, Rulebook
from fleetview.core.screen.structure import SPEECH, Block, Structure, find_structure
from fleetview.core.screen.wrapping import wording

_ANYTHING = Words("")
_ROWS_THAT_SHOW_COLOUR = 12
_MOST_REFUTATIONS = 8
_MOST_NOTICES = 6
# What follows a notice's opening words, in squeezed text. Prose that opens the same way runs on as a sentence.
_NOTICE_GOES_ON = re.compile(r"\.?$|[·∙•|(-]|\.?(?:resets|run/|please|contact|yourlimit|/)", re.IGNORECASE)


class FinalNotice:
    """The notices below the last speech, newest first. Colour is fetched only once some words have matched."""

    def __init__(self, screen: Screen, structure: Structure, rulebook: Rulebook) -> None:
        self.structure = structure
        self.hits: list[Hit] = []
        self.speech: Block | None = None  # the prompt, answer or tool call above them
        self.miscoloured: list[int] = []  # the offsets of blocks whose colour gave them away
        self._screen = screen
        self._rulebook = rulebook

    def find(self) -> None:
        """Fill in `hits` and `speech`. The structure is found again whenever a colour disproves a part of it."""
        while self._walk_up() and len(self.miscoloured) < _MOST_REFUTATIONS:
            self.structure = find_structure(self.structure.canvas, self._rulebook, self.miscoloured)

    def _walk_up(self) -> bool:
        """True if a supposed error turned out to be part of something else, which changes the structure."""
        self.hits = []
        for block in reversed(self.structure.blocks):
            hit = self._match(block) if len(self.hits) < _MOST_NOTICES else None
            if hit and not self._colour_agrees(block, hit):
                self.miscoloured.append(block.offset)
                if block.region is Region.ERROR:
                    return True
            elif hit:
                self.hits.append(hit)
                continue
            if block.region in SPEECH:
                self.speech = block
                break
        return False

    def _match(self, block: Block) -> Hit | None:
        rules = self._rulebook.notice_rules
        if not (block.tint or rules[block.region] or block.region is Region.ERROR):
            return None
        text = wording(block, self._rulebook.layout)
        if block.region is Region.ERROR:
            # An error that no rule knows is an error all the same.
            unworded = Rule(block.source, _ANYTHING, cause=Cause.OTHER)
            return first_hit((*rules[Region.ERROR], unworded), text, block.offset)
        disguised = rules[Region.ERROR] if block.tint else ()
        return first_hit((*rules[block.region], *disguised), text, block.offset, at_start=True)

    def _colour_agrees(self, block: Block, hit: Hit) -> bool:
        is_harmless = not hit.rule.cause and block.region not in (Region.ANSWER, Region.ERROR)
        if not block.tint or is_harmless:
            return True
        canvas = self.structure.canvas
        coloured = self._screen.coloured
        if coloured:
            row = canvas.row_at(block.offset)
            if is_tinted(coloured(row), canvas.first_column + canvas.column_at(block.offset), block.tint):
                return True
            if not all(is_plain(coloured(other)) for other in self._telling_rows(row)):
                return False
        # The screen has no colour at all, so position and wording must decide.
        return block.region is not Region.ANSWER or _reads_as_notice(hit)

    def _telling_rows(self, row: int) -> Iterator[int]:
        """Rows that have some colour unless the CLI runs without any: the notice's neighbours, and the frame."""
        canvas = self.structure.canvas
        last = canvas.row_at(len(canvas.text))
        yield from range(last, max(last - _ROWS_THAT_SHOW_COLOUR, row), -1)
        yield from range(row, max(row - _ROWS_THAT_SHOW_COLOUR, -1), -1)


def _reads_as_notice(hit: Hit) -> bool:
    if "\n\n" in hit.text.strip():
        return False
    # A CLI sets its advice apart with a dot, and prose does not.
    return "·" in hit.text.split() or bool(_NOTICE_GOES_ON.match(hit.found.string, hit.found.end()))
