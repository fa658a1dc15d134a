"""What was said on a screen: the prompts, the reply, the draft, and whether any of it has moved."""

import re
from zlib import crc32

from msgspec.structs import replace

from fleetview.core.model.screen import Screen
from fleetview.core.screen.colours import ends_coloured, ends_faint
from fleetview.core.screen.patterns import squeeze
from fleetview.core.screen.rules import Layout, Region, Rulebook
from fleetview.core.screen.structure import SPEECH, Block, Structure
from fleetview.core.screen.wrapping import dedented, join_rows, without_borders

_MODEL_AT_WORK = frozenset({Region.ANSWER, Region.TOOL})
_DECORATION = frozenset({Region.BANNER, Region.STATUS, Region.END, Region.CHROME})
# Digits with their units of time, and spinners.
_TICKING = re.compile(r"[\d⠀-⣿⊶⊷](?:(?<=\d)[\d.]{0,6}+(?:ms|[hms])\b|(?<!\d))")
# Only the end counts, because the top rows come and go as hints and drafts take up room.
_PROGRESS_CHARACTERS = 400
_ROOM_FOR_PADDING = 8


def prompt_blocks(structure: Structure) -> list[Block]:
    """The prompts since the last banner. A command counts as one if the model has taken it up."""
    prompts: list[Block] = []
    command = None
    for block in structure.blocks:
        if block.region is Region.BANNER:
            prompts = []
            command = None
        elif block.region is Region.COMMAND:
            command = block
        elif block.region is Region.PROMPT:
            prompts.append(block)
            command = None
        elif command and block.region in _MODEL_AT_WORK:
            prompts.append(command)
            command = None
    return prompts


def prompts(structure: Structure, layout: Layout) -> tuple[str, ...]:
    return tuple(join_rows(without_borders(block, layout)) for block in prompt_blocks(structure))


def reply(speech: Block | None, structure: Structure, layout: Layout) -> str | None:
    if not speech or speech.region is not Region.ANSWER:
        return None
    return dedented(speech, structure.canvas, layout) or None


def above_newest_prompt(structure: Structure) -> list[Block]:
    """The last two blocks before it that are not mere decoration, the nearest first."""
    above: list[Block] = []
    has_passed_prompt = False
    for block in reversed(structure.blocks):
        if not has_passed_prompt:
            has_passed_prompt = block.region is Region.PROMPT
        elif block.region not in _DECORATION:
            above.append(block)
            if len(above) == 2:
                break
    return above


def follows_tool(above: list[Block]) -> bool:
    regions = [block.region for block in above]
    return regions[:1] == [Region.TOOL] or regions == [Region.OUTPUT, Region.TOOL]


def draft(screen: Screen, structure: Structure, layout: Layout) -> str:
    if not structure.draft:
        return ""
    text = dedented(structure.draft, structure.canvas, layout)
    if not text or (layout.placeholder and layout.placeholder.fullmatch(squeeze(text))):
        return ""
    row = structure.canvas.row_at(structure.draft.offset)
    return "" if _is_suggestion(screen, row, layout) else text


def _is_suggestion(screen: Screen, row: int, layout: Layout) -> bool:
    if screen.coloured is None:
        return False
    if layout.dim_placeholder and ends_faint(screen.coloured(row)):
        return True
    return layout.coloured_placeholder and ends_coloured(screen.coloured(row))


def model(structure: Structure, layout: Layout) -> str | None:
    """The name in the frame, else the latest that the banner or a command's output gives."""
    return _model_among(structure.blocks, structure, layout)


def next_model(structure: Structure, layout: Layout) -> str | None:
    """As `model`, but only from what has been drawn since the model last worked."""
    return _model_among(structure.since(_MODEL_AT_WORK | {Region.PROMPT}), structure, layout)


def _model_among(blocks: list[Block], structure: Structure, layout: Layout) -> str | None:
    if not layout.model:
        return None
    announcements = [block for block in blocks if block.region in (Region.BANNER, Region.OUTPUT)]
    for block in [*reversed(structure.frame.values()), *reversed(announcements)]:
        found = layout.model.search("\n" + block.text)
        if found:
            return found["model"]
    return None


def queued(structure: Structure, rulebook: Rulebook) -> tuple[str, ...]:
    prompts = []
    for block in structure.blocks:
        shape = rulebook.queue_shapes.get(block.source)
        if shape:
            for found in shape.find_all(structure.rows_of(block)):
                prompt = replace(block, text=found["prompt"])
                prompts.append(join_rows(without_borders(prompt, rulebook.layout)))
    return tuple(prompts)


def background(structure: Structure, layout: Layout) -> str:
    """From the footer, or from what the CLI has drawn below the last speech."""
    if not layout.background:
        return ""
    places = [block for block in structure.since(SPEECH) if block.region in _DECORATION]
    if Region.FOOTER in structure.frame:
        places.append(structure.frame[Region.FOOTER])
    for block in reversed(places):
        found = layout.background.search(structure.rows_of(block))
        if found:
            return found["background"]
    return ""


def progress(structure: Structure) -> int:
    """A checksum of the end of the conversation, without whatever moves by itself."""
    said = "\n".join([block.text for block in structure.blocks if block.region not in _DECORATION])
    # Each step shortens the text, so each is given more than the next one needs.
    padded = said[-_ROOM_FOR_PADDING * _PROGRESS_CHARACTERS :]
    spaced = " ".join(padded.split())[-2 * _PROGRESS_CHARACTERS :]
    steady = squeeze(_TICKING.sub("", spaced))[-_PROGRESS_CHARACTERS:]
    return crc32(steady.encode(errors="replace"))
