"""Says which frame or mark each row of a screen belongs to, for someone who is writing rules."""

from itertools import groupby

from fleetview.core.model.parsed_screen import ScreenPart
from fleetview.core.screen.structure import Block, Structure

# The rows that a frame takes and that none of its groups names, such as the line above a dialog.
_REST_OF_FRAME = "frame"


def find_parts(structure: Structure) -> tuple[ScreenPart, ...]:
    owners: dict[int, tuple[str, Block]] = {}
    if structure.whole_frame:
        for row in _rows_of(structure.whole_frame, structure):
            owners[row] = (_REST_OF_FRAME, structure.whole_frame)
    for block in [*filter(None, [structure.draft]), *structure.frame.values(), *structure.blocks]:
        for row in _rows_of(block, structure):
            owners[row] = (block.region.value, block)
    parts = []
    for (region, block), group in groupby(sorted(owners), key=owners.__getitem__):
        rows = list(group)
        parts.append(ScreenPart(rows[0], rows[-1], region, block.source))
    return tuple(parts)


def _rows_of(block: Block, structure: Structure) -> range:
    canvas = structure.canvas
    start = block.offset - block.marker_length
    end = min(block.offset + len(block.text), len(canvas.text))
    if block.marker_length:
        start += 1  # A marker begins with the line break before its row.
    elif not block.text:
        return range(0)
    return range(canvas.row_at(start), canvas.row_at(end) + 1)
