"""Finds a screen's structure: the frame at its bottom, and the blocks of the conversation above."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from fleetview.core.screen.canvas import Canvas
from fleetview.core.screen.colours import Tint
from fleetview.core.screen.rules import Mark, Region, Rulebook

# After one of these, whatever stands above is no longer the last word.
SPEECH = frozenset({Region.BANNER, Region.PROMPT, Region.ANSWER, Region.TOOL})

_FRAME_REGIONS = (Region.BOX, Region.FOOTER, Region.DIALOG)


class Block(NamedTuple):
    region: Region
    text: str  # as drawn, without its marker
    offset: int  # where the text starts on the canvas
    source: str  # the id of the mark or frame that found it
    tint: Tint | None = None


@dataclass(frozen=True, slots=True)
class Structure:
    canvas: Canvas
    blocks: list[Block]  # the conversation, oldest first
    frame: dict[Region, Block]
    draft: Block | None

    def since(self, regions: Collection[Region]) -> list[Block]:
        """The blocks after the last one in any of these regions."""
        start = len(self.blocks)
        while start and self.blocks[start - 1].region not in regions:
            start -= 1
        return self.blocks[start:]


def find_structure(canvas: Canvas, rulebook: Rulebook, refuted: Collection[int] = ()) -> Structure:
    """`refuted` holds the offsets of blocks that are shaped like errors and have the wrong colour."""
    end, parts = _find_frame(canvas.text, rulebook)
    blocks = _find_blocks(canvas.text[:end] if parts else canvas.text + "\n", rulebook, refuted)
    if "error" in parts:
        blocks.append(parts["error"])
    frame = {region: parts[region] for region in _FRAME_REGIONS if region in parts}
    return Structure(canvas, blocks, frame, parts.get("draft"))


def _find_frame(text: str, rulebook: Rulebook) -> tuple[int, dict[str, Block]]:
    for frame in rulebook.frames:
        if found := frame.shape.regex.search(text):
            groups = [name for name, part in found.groupdict().items() if part is not None]
            return found.start(), {name: _frame_part(found, name, frame.id) for name in groups}
    return len(text), {}


def _frame_part(found: re.Match[str], name: str, source: str) -> Block:
    text = found[name].lstrip("\n")
    region = Region(name) if name in (*_FRAME_REGIONS, Region.ERROR) else Region.BOX
    return Block(region, text, found.end(name) - len(text), source)


def _find_blocks(text: str, rulebook: Rulebook, refuted: Collection[int]) -> list[Block]:
    starts = list(_find_marks(text, rulebook, refuted))
    edges = pairwise([*(start for _, start, _ in starts), len(text)])
    return [
        Block(mark.region, text[offset:end], offset, mark.id, mark.tint)
        for (mark, _, offset), (_, end) in zip(starts, edges, strict=True)
    ]


def _find_marks(text: str, rulebook: Rulebook, refuted: Collection[int]) -> Iterator[tuple[Mark, int, int]]:
    """Each mark, with where its marker starts and ends."""
    above = ("top", "top")
    position = 0
    while candidate := rulebook.any_mark.search(text, position):
        start, position = candidate.start(), candidate.start() + 1
        first = int((candidate.lastgroup or "_0")[1:])
        for mark in rulebook.marks[first:]:
            if mark.after and above[0] not in mark.after and above[1] not in mark.after:
                continue
            found = candidate if mark is rulebook.marks[first] else mark.shape.regex.match(text, start)
            if found and not (mark.region is Region.ERROR and found.end() in refuted):
                above, position = (mark.region, mark.id), found.end()
                yield mark, start, position
                break
