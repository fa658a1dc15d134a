"""Named pieces of shapes. A shape refers to one as `(?&name)`, which `re` itself would refuse."""

import re
from collections.abc import Mapping

from fleetview.core.screen.patterns import unfold

FRAGMENT_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)

_LONGEST_SHAPE = 100_000
# In an escape, a set of characters or a comment, the same characters are no reference.
_ESCAPE = r"\\."
_CHARACTER_SET = r"\[\^?+\]?+(?:\\.|[^]\\])*+\]"
_COMMENT = r"\(\?#(?:\\.|[^)\\])*+\)"
_REFERENCE_OR_LITERAL = re.compile(rf"{_ESCAPE}|{_CHARACTER_SET}|{_COMMENT}|\(\?&(?P<name>[^)]*)\)")


class FragmentError(ValueError):
    """A reference cannot be followed. The message says what was expected."""


def expand_fragments(source: str, fragments: Mapping[str, str], within: tuple[str, ...] = ()) -> str:
    """The source with each reference replaced by its fragment, as a group. `within` names those being expanded."""
    source = unfold(source)
    if "(?&" not in source:
        return source

    def expand(found: re.Match[str]) -> str:
        name = found["name"]
        if name is None:
            return found[0]
        if name not in fragments:
            raise FragmentError(f"there is no fragment {name!r}: expected one of {', '.join(sorted(fragments))}")
        if name in within:
            cycle = " -> ".join((*within[within.index(name) :], name))
            raise FragmentError(f"expected no fragment to refer to itself, as in {cycle}")
        return f"(?:{expand_fragments(fragments[name], fragments, (*within, name))})"

    expanded = _REFERENCE_OR_LITERAL.sub(expand, source)
    if len(expanded) > _LONGEST_SHAPE:
        raise FragmentError(f"expected at most {_LONGEST_SHAPE:,} characters once its fragments are filled in")
    return expanded
