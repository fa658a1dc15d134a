"""Finds every stretch that a flat text shares with any known secret, at a cost that does not grow with their number."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fleetview.core.text.flattening import FlatMap, flatten
from fleetview.core.text.wordlike import could_be_a_name, random_characters

SHORTEST_PIECE = 8
# The text is sampled as 32-bit numbers, which C code can look up without a step of Python for each. Wherever a piece
# starts, it covers at least one whole sample.
_SAMPLE_BYTES = 4
_FEWEST_DIFFERENT_CHARACTERS = 3


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class KnownSecret:
    """A secret, prepared for the search. Positions are those of its flat form."""

    flat: bytes
    random: str  # its random characters, with a space in place of each other one
    breaks: frozenset[int]  # where it has white space or another dropped character of its own
    is_wordlike: bool  # the whole of it could be an ordinary word or identifier

    @classmethod
    def of(cls, secret: str) -> "KnownSecret":
        flat = flatten(secret)
        runs = FlatMap(secret).runs
        random = "".join(random_characters(flat[run.flat_start : run.flat_end].decode()) for run in runs)
        return cls(flat, random, frozenset(run.flat_start for run in runs), could_be_a_name(secret))


class Piece(NamedTuple):
    """The characters `start` to `end` of a secret, found in a flat text."""

    secret: KnownSecret
    start: int
    end: int
    shift: int  # added to a position in the secret, this gives the position in the flat text

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def text(self) -> str:
        return self.secret.flat[self.start : self.end].decode()

    @property
    def is_whole(self) -> bool:
        return self.length == len(self.secret.flat)

    @property
    def randomness(self) -> int:
        """How many different random characters it has. A row of zeros has one, and ordinary words have none."""
        return len(set(self.secret.random[self.start : self.end]) - {" "})


class SecretIndex:
    """The known secrets, by their windows: the pieces of the shortest length that they have."""

    def __init__(self) -> None:
        self._samples: set[int] = set()
        self._owners: dict[bytes, tuple[KnownSecret, ...]] = {}

    def add(self, secret: KnownSecret) -> bool:
        """False if the secret is too short or too monotonous to be found by its windows."""
        alone = (secret,)
        has_random_part = len(secret.random.replace(" ", "")) >= SHORTEST_PIECE
        is_findable = False
        for start, window in enumerate(_windows(secret.flat)):
            owners = self._owners.get(window, ())
            # Either kind would be found over and over: a row of zeros, and the prefix that a provider's keys share.
            is_monotonous = len(set(window)) < _FEWEST_DIFFERENT_CHARACTERS
            is_shared_prefix = owners and has_random_part and secret.random[start : start + SHORTEST_PIECE].isspace()
            if not is_monotonous and not is_shared_prefix and secret not in owners:
                self._owners[window] = owners + alone
                is_findable = True
        for offset in range(_SAMPLE_BYTES):
            self._samples.update(_samples_of(secret.flat[offset:]))
        return is_findable

    def pieces_in(self, flat: bytes) -> Iterator[Piece]:
        """Each shared stretch of at least `SHORTEST_PIECE` characters, at its full length."""
        covered_until: dict[tuple[KnownSecret, int], int] = {}
        for position in sorted(self._promising_positions(flat)):
            window = flat[position : position + SHORTEST_PIECE]
            for secret in self._owners[window]:
                for start in _occurrences(window, secret.flat):
                    shift = position - start
                    if start >= covered_until.get((secret, shift), 0):
                        piece = _extended(Piece(secret, start, start + SHORTEST_PIECE, shift), flat)
                        covered_until[secret, shift] = piece.end
                        yield piece

    def _promising_positions(self, flat: bytes) -> set[int]:
        """Where the indexed windows start. Every window covers a whole sample, so only those near one are tried."""
        positions = set()
        for sample in self._samples.intersection(_samples_of(flat)):
            for sample_start in _occurrences(sample.to_bytes(_SAMPLE_BYTES, sys.byteorder), flat):
                if sample_start % _SAMPLE_BYTES:
                    continue
                for position in range(max(sample_start + _SAMPLE_BYTES - SHORTEST_PIECE, 0), sample_start + 1):
                    if flat[position : position + SHORTEST_PIECE] in self._owners:
                        positions.add(position)
        return positions


def _samples_of(flat: bytes) -> memoryview:
    whole_length = len(flat) - len(flat) % _SAMPLE_BYTES
    return memoryview(flat)[:whole_length].cast("I")


def _windows(flat: bytes) -> list[bytes]:
    return [flat[start : start + SHORTEST_PIECE] for start in range(len(flat) - SHORTEST_PIECE + 1)]


def _occurrences(part: bytes, whole: bytes) -> Iterator[int]:
    position = whole.find(part)
    while position >= 0:
        yield position
        position = whole.find(part, position + 1)


def _extended(piece: Piece, flat: bytes) -> Piece:
    secret, start, end, shift = piece
    lowest = max(0, -shift)
    highest = min(len(secret.flat), len(flat) - shift)
    while start > lowest and secret.flat[start - 1] == flat[start - 1 + shift]:
        start -= 1
    while end < highest and secret.flat[end] == flat[end + shift]:
        end += 1
    return Piece(secret, start, end, shift)
