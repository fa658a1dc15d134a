"""Recognising a secret without knowing it, so that a key stays masked after the agent that held it has gone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2s

from fleetview.core.text.flattening import flatten, unbroken_stretches
from fleetview.core.text.secret_variables import SHORTEST_SECRET

_SHORTEST_GENERATED_KEY = 20
_PASSWORD_DIGEST_BYTES = 4
_KEY_DIGEST_BYTES = 6
_MOST_REMEMBERED_STRETCHES = 50_000
_WORD_OR_SYMBOL = re.compile(rb"[A-Za-z0-9]+|[^\n]")


@dataclass(frozen=True, slots=True, order=True)
class SecretFingerprint:
    """What may be stored about a secret. Both fields describe its flat form, which for a key is the key itself."""

    length: int
    digest: str


def fingerprint_secrets(secrets: Iterable[str], salt: bytes) -> tuple[SecretFingerprint, ...]:
    """The fingerprints of some secrets, sorted. They are stored, so the way they are computed must never change.

    The digest is keyed BLAKE2s, which is cheap because it is tried on many stretches of every screen. That makes it
    cheap for whoever holds the salt to test guesses too, so it is cut short. A secret of under 20 characters may be a
    password, and gets 32 bits: a search through all passwords of its length ends with a great many that fit, though a
    password from a list of common ones can still be confirmed. The price is that one stretch of that length in four
    billion is masked by mistake. A longer secret is taken to be beyond guessing, and gets 48 bits, because a fleet
    may have hundreds of keys of one length.
    """
    hasher = Fingerprinter(salt)
    flat_secrets = {flatten(secret) for secret in secrets}
    return tuple(sorted(hasher.fingerprint(flat) for flat in flat_secrets if len(flat) >= SHORTEST_SECRET))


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

    def fingerprint(self, flat: bytes) -> SecretFingerprint:
        return SecretFingerprint(len(flat), self.digest(flat))


class FingerprintSearch:
    """Looks for the secrets behind the fingerprints of one salt, until each of them is known."""

    def __init__(self, salt: bytes) -> None:
        self._hasher = Fingerprinter(salt)
        self._known: set[SecretFingerprint] = set()
        self._sought: dict[int, set[str]] = {}  # digests by length
        # Screens change little from one capture to the next. Only hashes are kept, so that this stays small.
        self._searched_stretches: set[int] = set()

    @property
    def is_active(self) -> bool:
        return bool(self._sought)

    def seek(self, fingerprints: Iterable[SecretFingerprint]) -> None:
        for fingerprint in fingerprints:
            if fingerprint in self._known or fingerprint.length < SHORTEST_SECRET:
                continue
            digests = self._sought.setdefault(fingerprint.length, set())
            if fingerprint.digest not in digests:
                digests.add(fingerprint.digest)
                self._searched_stretches = set()

    def stop_seeking(self, flat_secret: bytes) -> None:
        fingerprint = self._hasher.fingerprint(flat_secret)
        self._known.add(fingerprint)
        digests = self._sought.get(fingerprint.length, set())
        digests.discard(fingerprint.digest)
        if not digests:
            self._sought.pop(fingerprint.length, None)

    def find(self, text: str) -> set[bytes]:
        """The flat form of each sought secret that stands whole in the text."""
        if len(self._searched_stretches) > _MOST_REMEMBERED_STRETCHES:
            self._searched_stretches = set()
        # Another thread may add a fingerprint meanwhile. It then starts a new set, which this search leaves alone.
        searched = self._searched_stretches
        sought = self._sought.copy()
        secrets: set[bytes] = set()
        for stretch in unbroken_stretches(text, min(sought, default=len(text) + 1)):
            if hash(stretch) in searched:
                continue
            found = set(self._secrets_in_stretch(stretch, sought))
            if found:
                secrets |= found
            else:
                searched.add(hash(stretch))
        return secrets

    def _secrets_in_stretch(self, stretch: bytes, sought: dict[int, set[str]]) -> Iterator[bytes]:
        """A key starts or ends where a word does, so only those places are tried."""
        edges = [0]
        for part in _WORD_OR_SYMBOL.findall(stretch):
            edges.append(edges[-1] + len(part))
        flat = stretch.replace(b"\n", b"")
        for length, digests in sought.items():
            if length > len(flat):
                continue
            starts = {edge for edge in edges if edge + length <= len(flat)}
            starts.update(edge - length for edge in edges if edge >= length)
            for start in starts:
                candidate = flat[start : start + length]
                if self._hasher.digest(candidate) in digests:
                    yield candidate
