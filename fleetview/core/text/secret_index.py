"""Finds every stretch that a flat text shares with any known secret, at a cost that does not grow with their number."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fleetview.core.text.flattening import FlatMap, flatten
from fleetview.core.text.wordlike import could_be_a_name, random_characters

SHORTEST_PIECE = 8
# The text is sampled as 32-bit numbers, which C code can look up without a step of Python for each. Wherever a piece
# starts, it covers at least one whole sample.
_SAMPLE_BYTES = 4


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
    def is_whole(self) -> bool:
        return self.length == len(self.secret.flat)

    @property
    def randomness(self) -> int:
        """How many different random characters it has. A row of zeros has one, and ordinary words have none."""
        return len(set(self.secret.random[self.start : self.end]) - {" "})


class SecretIndex:
    """The known secrets, by every piece of the shortest length that they have."""

    def __init__(self) -> None:
        self._samples: set[int] = set()
        self._owners: dict[bytes, tuple[KnownSecret, ...]] = {}

    def add(self, secret: KnownSecret) -> None:
        alone = (secret,)
        for window in set(_windows(secret.flat, 0, len(secret.flat))):
            self._owners[window] = self._owners.get(window, ()) + alone
        for offset in range(_SAMPLE_BYTES):
            self._samples.update(_samples_of(secret.flat[offset:]))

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
        """Where a window that some secret has starts. Each piece has at least one of these positions."""
        samples = _samples_of(flat)
        shared = self._samples.intersection(samples)
        if not shared:
            return set()
        positions = set()
        for number in [number for number, sample in enumerate(samples) if sample in shared]:
            sample_start = number * _SAMPLE_BYTES
            first = max(sample_start + _SAMPLE_BYTES - SHORTEST_PIECE, 0)
            for position, window in enumerate(_windows(flat, first, sample_start + SHORTEST_PIECE), first):
                if window in self._owners:
                    positions.add(position)
        return positions


def _samples_of(flat: bytes) -> memoryview:
    whole_length = len(flat) - len(flat) % _SAMPLE_BYTES
    return memoryview(flat)[:whole_length].cast("I")


def _windows(flat: bytes, start: int, end: int) -> list[bytes]:
    last_start = min(end, len(flat)) - SHORTEST_PIECE
    return [flat[position : position + SHORTEST_PIECE] for position in range(start, last_start + 1)]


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
