"""Keeping secrets out of whatever is stored or shown. The rest of fleetview imports all that it needs from here.

`secrets_in` picks the secrets out of an agent's environment, and a `Redactor` masks them. Their fingerprints can be
stored, so that a later process masks them too, although it cannot read the environment of an agent that has died.
"""

import re
from collections.abc import Iterable
from enum import Enum
from operator import is_
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.values import SecretFingerprint
from fleetview.core.text.fingerprints import FingerprintSearch, fingerprint_secrets
from fleetview.core.text.flattening import flatten
from fleetview.core.text.key_like import mask_key_like
from fleetview.core.text.masking import MaskedText, may_give_away, stands_as_value
from fleetview.core.text.secret_index import KnownSecret, SecretIndex
from fleetview.core.text.secret_variables import SHORTEST_SECRET, secrets_in
from fleetview.core.text.wordlike import could_be_a_name

__all__ = ["Redactor", "fingerprint_secrets", "mask_key_like", "secrets_in"]

T = TypeVar("T")


class Redactor:
    """Masks the secrets that it has learnt. They are held in memory only. Threads may share one."""

    def __init__(self) -> None:
        self._secrets: set[str] = set()
        self._index = SecretIndex()
        # The index would miss all or part of these, so they are sought as they are written too.
        self._written_forms: list[str] = []
        self._searches: dict[bytes, FingerprintSearch] = {}  # by salt

    def learn(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if secret in self._secrets or len(secret) < SHORTEST_SECRET:
                continue
            known = KnownSecret.of(secret)
            is_indexed = self._index.add(known)
            if not is_indexed or len(known.flat) < len("".join(secret.split())):
                self._written_forms.append(secret)
            self._secrets.add(secret)
            for search in list(self._searches.values()):
                search.stop_seeking(known.flat)

    def learn_fingerprints(self, fingerprints: Iterable[SecretFingerprint], salt: bytes) -> None:
        """Each secret is learnt when a text first holds the whole of it, or one end of a random key."""
        if salt not in self._searches:
            search = self._searches.setdefault(salt, FingerprintSearch(salt))
            for secret in list(self._secrets):
                search.stop_seeking(flatten(secret))
        self._searches[salt].seek(fingerprints)

    def mask(self, text: str) -> str:
        """The result is as long as the text, and keeps its row breaks and colours, so a screen keeps its shape."""
        if len(text) < SHORTEST_SECRET:
            return text
        for search in list(self._searches.values()):
            if search.is_active:
                self.learn(flat.decode() for flat in search.find(text))
        if not self._secrets:
            return text
        flat = flatten(text)
        masked = MaskedText(text, flat)
        for piece in self._index.pieces_in(flat):
            if may_give_away(piece):
                masked.hide_if_telling(piece)
        for secret in self._written_forms:
            for found in re.finditer(re.escape(secret), text):
                if not could_be_a_name(secret) or stands_as_value(text, *found.span()):
                    masked.hide_range(*found.span())
        return masked.result()

    def mask_within(self, value: T) -> T:
        """Mask every string in structs, dicts, lists and tuples. What has no secret in it is returned itself.

        A struct's `id` is left alone, because other records refer to it.
        """
        if not self._secrets and not any(search.is_active for search in list(self._searches.values())):
            return value
        return cast(T, self._masked(value))

    def _masked(self, value: object) -> object:
        if isinstance(value, str):
            return value if isinstance(value, Enum) else self.mask(value)
        if isinstance(value, list | tuple):
            return self._masked_sequence(value)
        if isinstance(value, dict):
            items = list(value.items())
            masked_items = self._masked_sequence(items)
            return value if masked_items is items else dict(masked_items)
        if isinstance(value, Struct):
            return self._masked_struct(value)
        if value is None or isinstance(value, int | float | Enum):
            return value
        raise TypeError(f"cannot mask the secrets in a {type(value).__name__}")

    def _masked_sequence(self, sequence: Any) -> Any:
        items = [self._masked(item) for item in sequence]
        if all(map(is_, items, sequence)):
            return sequence
        is_named_tuple = hasattr(sequence, "_make")
        return sequence._make(items) if is_named_tuple else type(sequence)(items)

    def _masked_struct(self, record: Struct) -> Struct:
        changes = {}
        for name in record.__struct_fields__:
            if name == "id":
                continue
            original = getattr(record, name)
            masked = self._masked(original)
            if masked is not original:
                changes[name] = masked
        return replace(record, **changes) if changes else record
