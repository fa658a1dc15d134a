"""Markdown as lines. HTML, entities, links and images stay as they were written, so that nothing is hidden."""

from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.color import Color
from rich.console import Console, ConsoleOptions, RenderableType
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement
from rich.padding import Padding
from rich.segment import Segment
from rich.syntax import Syntax
from rich.theme import Theme

from fleetview.core.model.screen import Colour, Line, Span
from fleetview.ui.lines.segments import from_segments
from fleetview.ui.lines.text import bounded, text_of, wrap

MOST_LINES = 600  # Laying out more would hold a key up.
DEEPEST_NESTING = 8  # Any deeper, and the indentation would leave the words no room.
SUMMARY_LENGTH = 400

_PARSER = MarkdownIt("commonmark", {"html": False})
_PARSER.enable(["strikethrough", "table"])
_PARSER.disable(["entity", "image", "reference", "autolink", "link"])
_STYLES = {
    "markdown.code": "cyan",
    "markdown.block_quote": "italic",
    "markdown.item.bullet": "blue",
    "markdown.item.number": "blue",
    "markdown.hr": "dim",
    "markdown.table.border": "dim",
    "markdown.table.header": "bold",
    **{f"markdown.h{level}": "bold blue" for level in range(1, 7)},
}
_CONSOLE = Console(width=80, theme=Theme(_STYLES))


class _LeftHeading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        yield self.text


class _IndentedCode(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        code = Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)
        yield Padding(code, (0, 0, 0, 2))


class _Document(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _LeftHeading,
        "fence": _IndentedCode,
        "code_block": _IndentedCode,
    }

    def __init__(self, text: str) -> None:
        super().__init__("")
        self.parsed = _PARSER.parse(text)
        for token in self.parsed:
            for child in token.children or ():
                # Agents break lines on purpose.
                if child.type == "softbreak":
                    child.type = "hardbreak"


def markdown(text: str, width: int) -> list[Line]:
    """Text that is too long or too deeply nested, or that would render as nothing, is shown plain."""
    if text.count("\n") > MOST_LINES:
        return wrap(text, width)
    document = _Document(bounded(text))
    if any(token.level > DEEPEST_NESTING for token in document.parsed):
        return wrap(text, width)
    options = _CONSOLE.options.update_width(max(8, width))
    lines = [_line(row) for row in _CONSOLE.render_lines(document, options, pad=False)]
    filled = [number for number, line in enumerate(lines) if text_of(line).strip()]
    if not filled:
        return wrap(text, width)
    return lines[filled[0] : filled[-1] + 1]


def _line(segments: list[Segment]) -> Line:
    spans = from_segments(segments, _colour_number)
    return tuple(Span(text, style._replace(background=None)) for text, style in spans)


def _colour_number(colour: Color) -> Colour:
    return colour.number


def plain_summary(text: str) -> str:
    """How a text begins, without its Markdown, for the places that give it one line."""
    return _words_of(text[:SUMMARY_LENGTH])


@lru_cache(maxsize=1024)
def _words_of(text: str) -> str:
    words: list[str] = []
    for block in _PARSER.parse(text):
        pieces = [" " if token.type.endswith("break") else token.content for token in block.children or [block]]
        words += "".join(pieces).split()
    return " ".join(words) or text
