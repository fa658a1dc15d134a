"""An answer as Markdown. HTML, entities, links and images stay as they were written, so that nothing is hidden."""

from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.color import Color
from rich.console import Console, ConsoleOptions, RenderableType
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement
from rich.padding import Padding
from rich.style import Style
from rich.syntax import Syntax
from rich.theme import Theme

from fleetview.core.model.screen import CellStyle, Colour, Line, Span
from fleetview.core.model.view import Pane
from fleetview.core.text.format import one_line
from fleetview.ui.draw.lines import bounded, text_of, wrap

MOST_LINES = 600  # laying out more would hold a key up
GIST = 400
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_PARSER.disable(["entity", "image", "reference", "autolink", "link"])
_STYLES = {"code": "cyan", "block_quote": "italic", "item.bullet": "blue", "item.number": "blue", "hr": "dim"}
_STYLES |= {f"h{level}": "bold blue" for level in range(1, 7)} | {"table.border": "dim", "table.header": "bold"}
_CONSOLE = Console(width=80, theme=Theme({f"markdown.{name}": style for name, style in _STYLES.items()}))


class _LeftHeading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        code = Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)
        yield Padding(code, (0, 0, 0, 2))


class _Answer(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _LeftHeading,
        "fence": _Code,
        "code_block": _Code,
    }

    def __init__(self, text: str) -> None:
        super().__init__("")
        self.parsed = _PARSER.parse(text)
        for token in self.parsed:
            for child in token.children or ():
                # Agents break lines on purpose.
                child.type = "hardbreak" if child.type == "softbreak" else child.type


def markdown(text: str, width: int) -> list[Line]:
    if text.count("\n") > MOST_LINES:
        return wrap(text, width)
    answer = _Answer(bounded(text))
    if any(token.level > 8 for token in answer.parsed):  # indentation would leave the words no room
        return wrap(text, width)
    rows = _CONSOLE.render_lines(answer, _CONSOLE.options.update_width(max(8, width)), pad=False)
    lines = [tuple(Span(segment.text, _ink(segment.style)) for segment in row) for row in rows]
    written = [number for number, line in enumerate(lines) if text_of(line).strip()]
    return lines[written[0] : written[-1] + 1] if written else wrap(text, width)


def gist(answer: str) -> str:
    """How an answer begins, in words alone, for the places that give it one line."""
    return _words(answer[:GIST])


@lru_cache(maxsize=1024)
def _words(text: str) -> str:
    blocks = (
        "".join(" " if child.type.endswith("break") else child.content for child in token.children or (token,))
        for token in _PARSER.parse(text)
    )
    return " ".join(" ".join(blocks).split()) or text


def reason_of(pane: Pane) -> str:
    """Any reason but an answer may hold a command, in which every character counts."""
    answer = pane.turn and (pane.turn.late_answer or pane.turn.answer)
    return gist(answer) if answer and pane.reason == one_line(answer) else pane.reason


def _ink(style: Style | None) -> CellStyle:
    style = style or Style()
    flags = (style.bold, style.dim, style.italic, style.underline, style.reverse, style.strike)
    return CellStyle(_colour(style.color), None, *map(bool, flags))


def _colour(colour: Color | None) -> Colour:
    return colour.number if colour else None
