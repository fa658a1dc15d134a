"""Decides which pieces of secrets in a text give something away, and writes stars over them."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from fleetview.core.text.flattening import FlatMap, Run, without_escapes
from fleetview.core.text.secret_index import SHORTEST_PIECE, KnownSecret, Piece
from fleetview.core.text.secret_variables import is_secret_name
from fleetview.core.text.wordlike import has_word_ending, is_about_one_word

_LEAST_RANDOMNESS = 4
_SHORTEST_CUT_WORDS = 12
_TOO_LONG_FOR_CHANCE = 24
# How much of the text on each side of a piece is looked at. Colour sequences can take up most of it.
_CONTEXT = 200
_FARTHEST_NEIGHBOURING_ROW = 1000

_ELLIPSES = ("…", "...")
_ROW_PADDING = " \t\r\xa0|│┃║⎿└●⏺•"
_ASSIGNMENT = re.compile(r"(?P<name>[\w-]{0,80})[\"'\\ ]{0,4}(?P<sign>[=:])[ \t\"'`\\]*\Z")
# A name and what leads from it to its value: `--password x`, `the password is x`, `password "x"`.
_INTRODUCTION = re.compile(r"(?<![\w-])(?P<name>[\w-]{1,80})(?P<verb> (?:is|was|to))? +(?P<quote>[\"'`\\]*)\Z")
_PASSWORD_OPTION = re.compile(r"(?<!\S)-p ?[\"'\\]*\Z")
_URL_SCHEME = re.compile(rb"[a-z]+://")
_ONE_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+")
_OTHER_WORD_ENDING = re.compile(r"(?:[eo]r|ure|ous|[ae]nt|[acglmrt]y|ship|ate|i[sz]e|ist|ful|less|ian|hood)s?$")
_NAME_GOES_ON = re.compile(r"[\w(\[]|[-./]\w")
_SENTENCE_GOES_ON = re.compile(r" [^\W\d]")
_ENCODED_CHARACTERS = re.compile(r"(?:\\+u(?!001[bB])[0-9a-fA-F]{4}|[^\s\x00-\x1f\\]|\\(?![nrtu]))+")


def may_give_away(piece: Piece) -> bool:
    """A quick test that spares the slow ones. It is false for the ordinary words that a secret has in it."""
    return piece.is_whole or piece.randomness > 0 or piece.length >= _SHORTEST_CUT_WORDS


def stands_as_value(text: str, start: int, end: int) -> bool:
    """Whether a word is assigned, given as a password or alone on its row, rather than being part of prose or code."""
    before = _row_before(text, start)
    after = _row_after(text, end)
    if not before.strip(_ROW_PADDING) and not after.strip(_ROW_PADDING):
        return True
    if _NAME_GOES_ON.match(after):
        return False
    if _introduces_a_secret(before):
        return True
    assignment = _ASSIGNMENT.search(before)
    if not assignment:
        return False
    # In "Note: administrator rights are needed" the colon starts a sentence.
    starts_sentence = assignment["sign"] == ":" and _SENTENCE_GOES_ON.match(after)
    return not starts_sentence or is_secret_name(assignment["name"])


class MaskedText:
    """One text, and the ranges of it that are to be hidden."""

    def __init__(self, text: str, flat: bytes) -> None:
        self._text = text
        self._flat = flat
        self._ranges: list[tuple[int, int]] = []

    @cached_property
    def _map(self) -> FlatMap:
        return FlatMap(self._text)

    def hide_range(self, start: int, end: int) -> None:
        self._ranges.append((start, end))

    def hide_if_telling(self, found: Piece) -> None:
        for piece, runs in self._unbroken_parts(found):
            if self._gives_away(piece, runs[0].start, runs[-1].end):
                self._hide_runs(runs)
                self._hide_short_head(piece, runs[0])
                self._hide_short_tail(piece, runs[-1])

    def result(self) -> str:
        if not self._ranges:
            return self._text
        parts = []
        position = 0
        for start, end in sorted(self._ranges):
            if end > position:
                parts.append(self._text[position:start])
                parts.append("*" * (end - max(start, position)))
                position = end
        parts.append(self._text[position:])
        return "".join(parts)

    def _unbroken_parts(self, piece: Piece) -> Iterator[tuple[Piece, list[Run]]]:
        """Flattening joins separate words too, so a piece is split again at each space that is not part of a wrap."""
        runs = self._map.between(piece.start + piece.shift, piece.end + piece.shift)
        groups = [[runs[0]]]
        for left, right in pairwise(runs):
            gap = without_escapes(self._text[left.end : right.start])
            if "\n" in gap or " " not in gap or right.flat_start - piece.shift in piece.secret.breaks:
                groups[-1].append(right)
            else:
                groups.append([right])
        for group in groups:
            yield piece._replace(start=group[0].flat_start - piece.shift, end=group[-1].flat_end - piece.shift), group

    def _gives_away(self, piece: Piece, start: int, end: int) -> bool:
        if _is_one_ordinary_word(piece.secret):
            return piece.is_whole and stands_as_value(self._text, start, end)
        if piece.is_whole:
            return True
        # A secret address shares its host and the start of its path with public ones.
        if piece.length >= _TOO_LONG_FOR_CHANCE and b"://" not in piece.secret.flat:
            return True
        if piece.length < SHORTEST_PIECE:
            return False
        randomness = _randomness_of(piece)
        if randomness >= _LEAST_RANDOMNESS:
            return True
        return self._is_cut_short(piece, start, end) and (randomness > 0 or _stops_inside_a_word(piece))

    def _is_cut_short(self, piece: Piece, start: int, end: int) -> bool:
        if piece.start == 0:
            return _row_after(self._text, end).startswith(_ELLIPSES)
        return piece.end == len(piece.secret.flat) and _row_before(self._text, start).endswith(_ELLIPSES)

    def _hide_runs(self, runs: list[Run]) -> None:
        for run in runs:
            self.hide_range(self._start_with_escape(run), run.end)
        for left, right in pairwise(runs):
            # What flattening dropped from the secret itself is hidden too. Wraps and colours stay.
            if _ENCODED_CHARACTERS.fullmatch(self._text, left.end, right.start) and not self._has_colour(left, right):
                self.hide_range(left.end, right.start)

    def _has_colour(self, left: Run, right: Run) -> bool:
        return "[" in self._text[left.end : right.start]

    def _start_with_escape(self, run: Run) -> int:
        """JSON may write a slash as `\\/`. Its backslash must go too, or the result would not be JSON."""
        start = run.start
        if self._text[start] in '/"':
            while start > 0 and self._text[start - 1] == "\\":
                start -= 1
        return start

    def _hide_short_head(self, piece: Piece, first: Run) -> None:
        """Beside a sidebar or a gutter, the few characters that a wrap left on the row above stand by themselves."""
        if not 0 < piece.start < SHORTEST_PIECE:
            return
        head = piece.secret.flat[: piece.start]
        for run in reversed(self._runs_near(first.flat_start - _FARTHEST_NEIGHBOURING_ROW, first.flat_start)):
            if self._flat.endswith(head, run.flat_start, run.flat_end) and self._rows_between(run, first) == 1:
                self._hide_runs(self._map.between(run.flat_end - len(head), run.flat_end))
                return

    def _hide_short_tail(self, piece: Piece, last: Run) -> None:
        """The same for those that it moved to the row below."""
        tail = piece.secret.flat[piece.end :]
        if not 0 < len(tail) < SHORTEST_PIECE:
            return
        for run in self._runs_near(last.flat_end, last.flat_end + _FARTHEST_NEIGHBOURING_ROW):
            if self._flat.startswith(tail, run.flat_start, run.flat_end) and self._rows_between(last, run) == 1:
                self._hide_runs(self._map.between(run.flat_start, run.flat_start + len(tail)))
                return

    def _runs_near(self, flat_start: int, flat_end: int) -> list[Run]:
        return self._map.between(max(flat_start, 0), min(flat_end, len(self._flat)))

    def _rows_between(self, upper: Run, lower: Run) -> int:
        return without_escapes(self._text[upper.end : lower.start]).count("\n")


def _randomness_of(piece: Piece) -> int:
    if is_about_one_word(piece.text):
        return 0
    # `https` has no vowel, so it would count as random.
    scheme = _URL_SCHEME.match(piece.secret.flat)
    if scheme:
        return piece._replace(start=max(piece.start, scheme.end())).randomness
    return piece.randomness


def _introduces_a_secret(before: str) -> bool:
    if _PASSWORD_OPTION.search(before):
        return True
    found = _INTRODUCTION.search(before)
    if not found or not is_secret_name(found["name"]):
        return False
    return found["name"].startswith("-") or bool(found["verb"] or found["quote"])


def _is_one_ordinary_word(secret: KnownSecret) -> bool:
    """Every such secret is long, and a long word has a typical ending, which `supersecretpass` lacks."""
    if not secret.is_wordlike or len(secret.breaks) > 1 or not _ONE_WORD.fullmatch(secret.flat):
        return False
    word = secret.flat.decode().lower()
    if "password" in word or "secret" in word:
        return False  # These are words run together, as in `passwordmanager`.
    return has_word_ending(word) or bool(_OTHER_WORD_ENDING.search(word))


def _stops_inside_a_word(piece: Piece) -> bool:
    """`mysecretpassw…` is a secret that was cut short, where `development…` is a word that trails off."""
    following = piece.secret.flat[piece.end : piece.end + 1]
    return piece.length >= _SHORTEST_CUT_WORDS and following.islower() and not has_word_ending(piece.text)


def _row_before(text: str, position: int) -> str:
    return without_escapes(text[max(position - _CONTEXT, 0) : position]).rpartition("\n")[2]


def _row_after(text: str, position: int) -> str:
    return without_escapes(text[position : position + _CONTEXT]).partition("\n")[0]
