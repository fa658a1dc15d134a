"""Finds a screen's structure: the frame at its bottom, and the blocks of the conversation above."""

from collections.abc import Collection

from msgspec import Struct

from fleetview.core.screen.canvas import Canvas
from fleetview.core.screen.colours import Tint
from fleetview.core.screen.frames import FoundFrame, find_frame
from fleetview.core.screen.rules import NO_BLOCK_ABOVE, Mark, Region, Rulebook

# A notice that stands above one of these belongs to the past.
SPEECH = frozenset({Region.BANNER, Region.PROMPT, Region.ANSWER, Region.TOOL})

_FRAME_REGIONS = (Region.BOX, Region.FOOTER, Region.DIALOG)


class Block(Struct, frozen=True):
    """A stretch of the screen that one mark, or one group of a frame, has found."""

    region: Region
    text: str  # as drawn, without its marker
    offset: int  # where the text starts on the canvas
    source: str  # the id of the mark or frame that found it
    tint: Tint | None = None
    marker_length: int = 0  # with the line break before it; a part of a frame has no marker


class Structure(Struct, frozen=True):
    """A screen, divided into the blocks of its conversation and the parts of its frame."""

    canvas: Canvas
    blocks: list[Block]  # the conversation, oldest first
    frame: dict[Region, Block]
    draft: Block | None
    whole_frame: Block | None
    is_guessed: bool = False  # no rule describes its frame
    view: str = ""

    def since(self, regions: Collection[Region]) -> list[Block]:
        """The blocks after the last one in any of these regions."""
        start = len(self.blocks)
        while start and self.blocks[start - 1].region not in regions:
            start -= 1
        return self.blocks[start:]

    def rows_of(self, block: Block) -> str:
        """Its rows as they are drawn, from the line break before the first."""
        start = self.canvas.text.rfind("\n", 0, block.offset - block.marker_length + 1)
        return self.canvas.text[start : block.offset + len(block.text)]


def find_structure(canvas: Canvas, rulebook: Rulebook, refuted: Collection[int] = ()) -> Structure:
    """`refuted` holds the offsets of blocks that are shaped like errors and have the wrong colour."""
    found = find_frame(canvas.text, rulebook)
    if found is None or not found.parts:
        return Structure(canvas, _find_blocks(canvas.text + "\n", rulebook, refuted), {}, None, None)
    parts = {name: _frame_part(canvas.text, found, name) for name in found.parts}
    blocks = _find_blocks(canvas.text[: found.start], rulebook, refuted)
    if "error" in parts:
        blocks.append(parts["error"])
    return Structure(
        canvas,
        blocks,
        frame={region: parts[region] for region in _FRAME_REGIONS if region in parts},
        draft=parts.get("draft"),
        whole_frame=Block(Region.BOX, canvas.text[found.start + 1 : found.end], found.start + 1, found.id),
        is_guessed=found.rule is None,
        view=found.rule.view if found.rule else "",
    )


def _frame_part(canvas_text: str, found: FoundFrame, name: str) -> Block:
    start, end = found.parts[name]
    text = canvas_text[start:end].lstrip("\n")
    region = Region(name) if name in (*_FRAME_REGIONS, Region.ERROR) else Region.BOX
    return Block(region, text, end - len(text), found.id)


def _find_blocks(text: str, rulebook: Rulebook, refuted: Collection[int]) -> list[Block]:
    """A block's text runs from the end of its marker to the start of the next."""
    blocks = []
    end_of_text = len(text)
    for mark, (start, end) in reversed(_find_markers(text, rulebook, refuted)):
        blocks.append(Block(mark.region, text[end:end_of_text], end, mark.id, mark.tint, end - start))
        end_of_text = start
    blocks.reverse()
    return blocks


def _find_markers(text: str, rulebook: Rulebook, refuted: Collection[int]) -> list[tuple[Mark, tuple[int, int]]]:
    """Each mark that starts a block, with the start and end of its marker."""
    # Below, a shape is only ever tried at the start of a row. So a shape that passes this test is safe there, as a
    # part of `any_mark`, and one that fails it is known by name.
    for shape in rulebook.time_limited_mark_shapes:
        shape.require_in_time("match_each_row", text)
    markers = []
    region_above: str = NO_BLOCK_ABOVE
    id_above = NO_BLOCK_ABOVE
    any_mark = rulebook.any_mark()
    found = any_mark.search(text)
    while found:
        number = int((found.lastgroup or "_0")[1:])
        mark = rulebook.marks[number]
        start, end = span = found.span()
        is_in_place = not mark.after or region_above in mark.after or id_above in mark.after
        if is_in_place and not (end in refuted and mark.region is Region.ERROR):
            markers.append((mark, span))
            region_above = mark.region
            id_above = mark.id
            found = any_mark.search(text, end)
        else:
            found = rulebook.any_mark(number + 1).match(text, start) or any_mark.search(text, start + 1)
    return markers
