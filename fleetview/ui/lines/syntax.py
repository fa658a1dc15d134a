"""Source code in the theme's colours."""

from collections.abc import Sequence
from functools import lru_cache

from rich.syntax import Syntax

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.ui.lines.styles import ACCENT, PLAIN, QUIET, STRONG, WARNING, WORKING

# Green and red are left for what was added and removed. The first match counts.
_STYLES = (
    ("Token.Comment", QUIET),
    ("Token.Literal.String.Doc", QUIET),
    ("Token.Literal.Scalar", PLAIN),
    ("Token.Literal", WARNING),
    ("Token.Keyword", ACCENT),
    ("Token.Operator.Word", ACCENT),
    ("Token.Name.Builtin.Pseudo", PLAIN),
    ("Token.Name.Builtin", WORKING),
    ("Token.Name.Function", WORKING),
    ("Token.Name.Class", WORKING),
    ("Token.Name.Decorator", WORKING),
    ("Token.Name.Tag", WORKING),
    ("Token.Name.Attribute", WORKING),
    ("Token.Generic.Heading", STRONG),
    ("Token.Generic.Subheading", STRONG),
)
_LONGEST_LINE = 300  # Some lexers take seconds over a minified one.


def highlighted(rows: Sequence[str], path: str) -> list[Line]:
    """A line for each row, in the language that the file's name implies. The rows must be printable."""
    plain: list[Line] = [(Span(row, PLAIN),) for row in rows]
    lexer = _syntax_for(path.rpartition("/")[2]).lexer
    if lexer is None:
        return plain
    code = "".join(f"{row}\n" if len(row) <= _LONGEST_LINE else "\n" for row in rows)
    lines: list[list[Span]] = [[]]
    for kind, text in lexer.get_tokens(code):
        style = _style_of(str(kind))
        first, *others = text.split("\n")
        lines[-1].append(Span(first, style))
        lines += [[Span(other, style)] for other in others]
    # What is shown is the row itself, whatever a lexer has made of it.
    for number, (row, spans) in enumerate(zip(rows, lines, strict=False)):
        if "".join(span.text for span in spans) == row:
            plain[number] = tuple(span for span in spans if span.text)
    return plain


@lru_cache(maxsize=256)
def _syntax_for(name: str) -> Syntax:
    """Most suffixes are a language's own name. The first search by file name takes half a second."""
    language = Syntax.guess_lexer(name)
    return Syntax("", Syntax.guess_lexer(name, code=" ") if language == "default" else language)


@lru_cache(maxsize=256)
def _style_of(kind: str) -> CellStyle:
    return next((style for prefix, style in _STYLES if kind.startswith(prefix)), PLAIN)
