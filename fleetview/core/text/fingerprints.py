"""Recognising a secret without knowing it, so that a key stays masked after the agent that held it has gone."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from hashlib import blake2s
from itertools import accumulate

from fleetview.core.model.values import SecretFingerprint
from fleetview.core.text.flattening import flatten, unbroken_stretches
from fleetview.core.text.secret_variables import SHORTEST_SECRET
from fleetview.core.text.wordlike import random_characters

_SHORTEST_GENERATED_KEY = 20
_PASSWORD_DIGEST_BYTES = 4
_KEY_DIGEST_BYTES = 6
_MOST_REMEMBERED_STRETCHES = 50_000
_WORD_OR_SYMBOL = re.compile(rb"[A-Za-z0-9]+|[^\n ]")

# The kinds of fingerprint: of a whole secret without white space and with it, and of a key's first and last characters.
_WHOLE = ""
_SPACED = "spaced"
_HEAD = "head"
_TAIL = "tail"

# Each length costs one digest at each place that is tried, so there are few of them.
_END_LENGTHS = (16, 20, 24, 28, 32, 40)
_LEAST_BITS_IN_AN_END = 72
_FEWEST_DIFFERENT_CHARACTERS = 9
_FEWEST_RANDOM_CHARACTERS = 12
_HEXADECIMAL = re.compile(r"[0-9a-f]*|[0-9A-F]*")
_AS_LETTERS = str.maketrans("013457@$", "oieastas")
_UNUSUAL_SYMBOLS = frozenset("!#$%&()*<>?@^~")
_LONGEST_FULLY_TRIED_STRETCH = 400
_UP_TO_ELLIPSIS = re.compile(rb"(.*?)\.\n?\.\n?\.", re.DOTALL)
_KEY_CHARACTERS = re.compile(rb"(?:[\w+/=\n-]|\.(?=\w))*")


# By length and then by hexadecimal digest, the length of the whole secret.
_Sought = dict[int, dict[str, int]]


def fingerprint_secrets(secrets: Iterable[str], salt: bytes) -> tuple[SecretFingerprint, ...]:
    """The fingerprints of some secrets, sorted. They are stored, so the way they are computed must never change.

    The digest is keyed BLAKE2s, which is cheap because it is tried on many stretches of every screen. That makes it
    cheap for whoever holds the salt to test guesses too, so it is cut short. A secret of under 20 characters may be a
    password, and gets 32 bits: a search through all passwords of its length ends with a great many that fit, though a
    password from a list of common ones can still be confirmed. The price is that one stretch of that length in four
    billion is masked by mistake. A longer secret is taken to be beyond guessing, and gets 48 bits, because a fleet
    may have hundreds of keys of one length.

    A screen may shorten a key, so each of its ends gets a fingerprint too, if that end alone is beyond guessing.
    """
    hasher = Fingerprinter(salt)
    fingerprints: set[SecretFingerprint] = set()
    for secret in secrets:
        flat = flatten(secret)
        if len(flat) >= SHORTEST_SECRET:
            has_spaces = len(secret.split()) > 1
            fingerprints.add(hasher.of_whole(flat, has_spaces))
            fingerprints.update(hasher.of_ends(flat))
    return tuple(sorted(fingerprints))


class Fingerprinter:
    """Computes fingerprints under one salt."""

    def __init__(self, salt: bytes) -> None:
        # The salt is hashed first, because a key of BLAKE2s has at most 32 bytes.
        self._keyed = blake2s(key=blake2s(salt).digest())

    def digest(self, flat: bytes) -> str:
        state = self._keyed.copy()
        state.update(flat)
        size = _PASSWORD_DIGEST_BYTES if len(flat) < _SHORTEST_GENERATED_KEY else _KEY_DIGEST_BYTES
        return state.digest()[:size].hex()

    def of_whole(self, flat: bytes, has_spaces: bool) -> SecretFingerprint:
        digest = self.digest(flat)
        return SecretFingerprint(len(flat), f"{_SPACED}:{digest}" if has_spaces else digest)

    def of_ends(self, flat: bytes) -> Iterator[SecretFingerprint]:
        """Of the shortest head and the shortest tail that cannot be guessed. A password of words has neither."""
        # The whole is judged at once, because half a word can look random.
        random = _unguessable_characters(flat.decode())
        random_as_letters = _unguessable_characters(flat.decode().translate(_AS_LETTERS))
        lengths = [length for length in _END_LENGTHS if length < len(flat)]
        heads = [slice(length) for length in lengths]
        tails = [slice(-length, None) for length in lengths]
        for kind, ends in ((_HEAD, heads), (_TAIL, tails)):
            for end in ends:
                if _bits_in(random[end], random_as_letters[end]) >= _LEAST_BITS_IN_AN_END:
                    yield SecretFingerprint(len(flat[end]), f"{kind}:{len(flat)}:{self.digest(flat[end])}")
                    break


class FingerprintSearch:
    """Looks for the secrets behind the fingerprints of one salt, until each of them is known."""

    def __init__(self, salt: bytes) -> None:
        self._hasher = Fingerprinter(salt)
        self._known: set[SecretFingerprint] = set()
        self._unknown: set[SecretFingerprint] = set()
        self._round = _Round(self._hasher, ())

    @property
    def is_active(self) -> bool:
        return bool(self._unknown)

    def seek(self, fingerprints: Iterable[SecretFingerprint]) -> None:
        self._unknown.update({found for found in fingerprints if found.length >= SHORTEST_SECRET} - self._known)

    def stop_seeking(self, flat_secret: bytes) -> None:
        fingerprints = {self._hasher.of_whole(flat_secret, has_spaces) for has_spaces in (False, True)}
        fingerprints.update(self._hasher.of_ends(flat_secret))
        self._known.update(fingerprints)
        self._unknown.difference_update(fingerprints)

    def find(self, text: str) -> set[bytes]:
        """Each sought secret that stands whole in the text, and as much as the text shows of each shortened key."""
        # Another thread may add a fingerprint meanwhile. It then starts a new round, which this search leaves alone.
        current = self._round
        if current.fingerprints != self._unknown or current.is_full:
            current = _Round(self._hasher, self._unknown)
            self._round = current
        secrets = {*current.whole_secrets(text), *current.spaced_secrets(text)}
        whole = [secret.replace(b" ", b"") for secret in secrets]
        for end, shown in current.shortened_keys(text):
            if not any(end in flat for flat in whole):
                secrets.add(shown)
        return secrets


class _Round:
    """The search for one unchanging set of fingerprints. It remembers the stretches in which it found nothing."""

    def __init__(self, hasher: Fingerprinter, fingerprints: Iterable[SecretFingerprint]) -> None:
        self.fingerprints = frozenset(fingerprints)
        self._digest = hasher.digest
        self._sought: dict[str, _Sought] = {_WHOLE: {}, _SPACED: {}, _HEAD: {}, _TAIL: {}}
        for fingerprint in self.fingerprints:
            label, _, digest = fingerprint.digest.rpartition(":")
            kind, _, key_length = label.partition(":")
            digests = self._sought.setdefault(kind, {}).setdefault(fingerprint.length, {})
            whole_length = int(key_length) if key_length.isdecimal() else fingerprint.length
            digests[digest] = max(whole_length, digests.get(digest, 0))
        # Screens change little from one capture to the next. Only hashes are kept, so that this stays small.
        self._without_whole: set[int] = set()
        self._without_spaced: set[int] = set()
        self._without_end: set[int] = set()

    @property
    def is_full(self) -> bool:
        remembered = len(self._without_whole) + len(self._without_spaced) + len(self._without_end)
        return remembered > _MOST_REMEMBERED_STRETCHES

    def whole_secrets(self, text: str) -> Iterator[bytes]:
        if not self._sought[_WHOLE]:
            return
        for stretch in unbroken_stretches(text, min(self._sought[_WHOLE])):
            if hash(stretch) not in self._without_whole:
                found = list(self._whole_in(stretch))
                if not found:
                    self._without_whole.add(hash(stretch))
                yield from found

    def _whole_in(self, stretch: bytes) -> Iterator[bytes]:
        """A key starts or ends where a word does, so only those places are tried."""
        edges = _edges_of(stretch)
        flat = stretch.replace(b"\n", b"")
        for length, digests in self._sought[_WHOLE].items():
            if length > len(flat):
                continue
            starts = {edge for edge in edges if edge + length <= len(flat)}
            starts.update(edge - length for edge in edges if edge >= length)
            for start in starts:
                candidate = flat[start : start + length]
                if self._digest(candidate) in digests:
                    yield candidate

    def spaced_secrets(self, text: str) -> Iterator[bytes]:
        """Any word may start one, so a place is tried only if a word also ends where the secret would."""
        sought = self._sought[_SPACED]
        if not sought:
            return
        spaced = b" ".join(unbroken_stretches(text, 1))
        flat = spaced.translate(None, b" \n")
        longest = max(sought)
        edges: list[int] = []
        ends: set[int] = set()
        row_end = 0
        for row in spaced.split(b"\n"):
            row_start = row_end
            row_end += len(row) - row.count(b" ")
            # A secret that starts on this row may end on a later one.
            row_hash = hash((row, flat[row_end : row_end + longest]))
            if row_hash in self._without_spaced:
                continue
            if not edges:
                edges = _edges_of(spaced)
                ends = set(edges)
            starts = edges[bisect_left(edges, row_start) : bisect_left(edges, row_end)]
            found = list(self._spaced_spans(flat, starts, ends))
            if not found:
                self._without_spaced.add(row_hash)
            for start, end in found:
                yield b" ".join(spaced[_position_in(spaced, start) : _position_in(spaced, end)].split())

    def _spaced_spans(self, flat: bytes, starts: list[int], ends: set[int]) -> Iterator[tuple[int, int]]:
        for length, digests in self._sought[_SPACED].items():
            for start in starts:
                if start + length in ends and self._digest(flat[start : start + length]) in digests:
                    yield start, start + length

    def shortened_keys(self, text: str) -> Iterator[tuple[bytes, bytes]]:
        """Each end of a key that was recognised, and that end together with what is shown of the rest."""
        if not self._sought[_HEAD] and not self._sought[_TAIL]:
            return
        # Flattening would drop this ellipsis, which shows where the key stops.
        dotted = text.replace("…", "...").replace("\\u2026", "...")
        for stretch in unbroken_stretches(dotted, _END_LENGTHS[0]):
            if hash(stretch) not in self._without_end:
                found = list(self._ends_in(stretch))
                if not found:
                    self._without_end.add(hash(stretch))
                yield from found

    def _ends_in(self, stretch: bytes) -> Iterator[tuple[bytes, bytes]]:
        flat = stretch.replace(b"\n", b"")
        if len(_random_part(flat.decode())) < _FEWEST_RANDOM_CHARACTERS:
            return
        # In `-pKEY…` the key does not start where a word does.
        is_fully_tried = b"..." in flat and len(flat) <= _LONGEST_FULLY_TRIED_STRETCH
        places = range(len(flat) + 1) if is_fully_tried else _edges_of(stretch)
        for length, digests in self._sought[_HEAD].items():
            for start in places:
                head = flat[start : start + length]
                key_length = digests.get(self._digest(head)) if len(head) == length else None
                if key_length:
                    after = stretch[_position_in(stretch, start + length) :]
                    yield head, head + _rest_of_key(after, key_length - length)
        for length, digests in self._sought[_TAIL].items():
            for end in places:
                tail = flat[max(end - length, 0) : end]
                key_length = digests.get(self._digest(tail)) if len(tail) == length else None
                if key_length:
                    before = stretch[: _position_in(stretch, end - length)]
                    yield tail, _rest_of_key(before[::-1], key_length - length)[::-1] + tail


def _edges_of(stretch: bytes) -> list[int]:
    """Where words and symbols start and end, as positions in the flat form."""
    return list(accumulate(map(len, _WORD_OR_SYMBOL.findall(stretch)), initial=0))


def _position_in(stretch: bytes, flat_position: int) -> int:
    """The position that has so many characters before it, not counting spaces and row breaks."""
    position = 0
    missing = flat_position
    while missing:
        step = stretch[position : position + missing]
        position += missing
        missing = step.count(b" ") + step.count(b"\n")
    return position


def _rest_of_key(beside: bytes, unseen: int) -> bytes:
    """What may belong to a key, of the text that leads away from its recognised end.

    The result is shorter than the `unseen` characters, so that a part is never taken for the whole key.
    """
    cut = _UP_TO_ELLIPSIS.match(beside)
    if cut:
        rest = cut[1].replace(b"\n", b"")
        if len(rest) <= unseen:
            return rest[: unseen - 1]
    characters = _KEY_CHARACTERS.match(beside)
    rest, *later_rows = (characters[0] if characters else b"").split(b"\n")
    for row in later_rows:
        if not _random_part(row.decode()) or not _random_part(row[::-1].decode()):
            break  # The key was cut at the edge of the screen, and a word starts or ends the neighbouring row.
        rest += row
    return rest[: unseen - 1]


def _unguessable_characters(text: str) -> str:
    """As `random_characters`, with the symbols of a generated password kept, and without a URL's scheme."""
    random = random_characters(text.replace("https:", "      "))
    if _UNUSUAL_SYMBOLS.isdisjoint(text):
        return random
    return "".join(written if written in _UNUSUAL_SYMBOLS else kept for written, kept in zip(text, random, strict=True))


def _random_part(text: str) -> str:
    return _unguessable_characters(text).replace(" ", "")


def _bits_in(random: str, random_as_letters: str) -> int:
    """An estimate of how hard an end is to guess. Words count for nothing, even if spelt like `C0rr3ctH0rs3`."""
    characters = random.replace(" ", "")
    if len(set(characters)) < _FEWEST_DIFFERENT_CHARACTERS:
        return 0
    if characters.isdigit():
        return 3 * len(characters)
    if _HEXADECIMAL.fullmatch(characters):
        return 4 * len(characters)
    count = min(len(characters), len(random_as_letters.replace(" ", "")))
    bits_for_each = 5 if characters.islower() or characters.isupper() else 6
    return bits_for_each * count
