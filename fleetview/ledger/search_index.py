"""Finding the turns whose texts may hold some words.

The index knows which trigrams each turn has, and not where. So it gives candidates, which the caller must check.
A turn is indexed some time after it has settled, and until then it is a candidate for every search.
"""

import heapq
import json
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from fleetview.core.history.words import TurnTexts, fold
from fleetview.ledger.codec import skipping_damage
from fleetview.ledger.database import LISTED, Database
from fleetview.ledger.packing import unpack
from fleetview.ledger.schema import TURN_TEXTS

_NO_TURN = 2**62
_MOST_TRIGRAMS = 64  # more would rule out hardly another turn
_WAITING = "turns INDEXED BY turns_unindexed WHERE NOT is_indexed AND outcome != 'open'"
_COLUMNS = "turns.id, texts.number IS turns.prompt, texts.packed"
_WITH_TEXTS = f"""CROSS JOIN texts
    ON texts.turn = turns.id AND +texts.number IN ({", ".join(f"turns.{name}" for name in TURN_TEXTS)})"""


class SearchIndex:
    """A ledger in memory has few turns, which come and go behind the index's back, so it keeps none."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._is_kept = database.path is not None

    def backlog(self, at_most: int) -> int:
        """How many settled turns have yet to be indexed."""
        if not self._is_kept:
            return 0
        return int(self._database.value(f"SELECT count(*) FROM (SELECT 1 FROM {_WAITING} LIMIT ?)", at_most))

    def catch_up(self, at_most: int) -> None:
        """Index the oldest of the backlog. Use it inside a transaction."""
        numbers = [number for (number,) in self._database.rows(f"SELECT id FROM {_WAITING} LIMIT ?", at_most)]
        for number, text in self._indexed_texts(numbers):
            self._database.run("INSERT INTO search_index (rowid, text) VALUES (?, ?)", number, text)
        self._database.run(f"UPDATE turns SET is_indexed = 1 WHERE id IN {LISTED}", json.dumps(numbers))

    def remove(self, turns: Iterable[int]) -> None:
        """For turns that are about to change or go. The index needs their old texts to find its entries."""
        if not self._is_kept:
            return
        query = f"SELECT id FROM turns WHERE id IN {LISTED} AND is_indexed"
        numbers = [number for (number,) in self._database.rows(query, json.dumps(list(turns)))]
        for number, text in self._indexed_texts(numbers):
            statement = "INSERT INTO search_index (search_index, rowid, text) VALUES ('delete', ?, ?)"
            self._database.run(statement, number, text)
        self._database.run(f"UPDATE turns SET is_indexed = 0 WHERE id IN {LISTED}", json.dumps(numbers))

    def merge(self, pages: int) -> bool:
        """Removed entries take room until the index's parts are merged. Returns whether there may be more to do."""
        before = self._database.write_count[1]
        self._database.run("INSERT INTO search_index (search_index, rank) VALUES ('merge', ?)", -pages)
        return self._database.write_count[1] - before > 1

    def candidates(
        self, socket: str, since: float, words: Sequence[str], below: int = _NO_TURN
    ) -> Generator[tuple[int, TurnTexts], None, None]:
        """The highest number first, starting under `below`. The words must be folded. Close it before any write."""
        values = (socket, since, self._first_since(socket, since) if since else 0, below)
        wanted = "+socket = ?1 AND +started_at >= ?2"
        in_range = "turns.id >= ?3 AND turns.id < ?4"
        match = _match(words) if self._is_kept else ""
        if not match:
            scan = f"FROM turns {_WITH_TEXTS} WHERE {wanted} AND {in_range} ORDER BY turns.id DESC"
            yield from self._texts(scan, *values)
            return
        unindexed = f"""FROM turns INDEXED BY turns_unindexed {_WITH_TEXTS}
            WHERE NOT is_indexed AND {wanted} AND {in_range} ORDER BY turns.id DESC"""
        indexed = f"""FROM search_index CROSS JOIN turns ON turns.id = search_index.rowid {_WITH_TEXTS}
            WHERE search_index MATCH ?5 AND search_index.rowid >= ?3 AND search_index.rowid < ?4
            AND is_indexed AND {wanted} ORDER BY search_index.rowid DESC"""
        both = (self._texts(unindexed, *values), self._texts(indexed, *values, match))
        yield from heapq.merge(*both, key=itemgetter(0), reverse=True)

    def _first_since(self, socket: str, since: float) -> int:
        query = "SELECT min(+id) FROM turns WHERE socket = ? AND started_at >= ?"
        return int(self._database.value(query, socket, since) or _NO_TURN)

    def _indexed_texts(self, numbers: Sequence[int]) -> list[tuple[int, str]]:
        source = f"FROM turns {_WITH_TEXTS} WHERE turns.id IN {LISTED} ORDER BY turns.id, texts.number"
        return [(number, texts.whole) for number, texts in self._texts(source, json.dumps(numbers))]

    def _texts(self, source: str, *values: object) -> Iterator[tuple[int, TurnTexts]]:
        rows = self._database.each_packed_row(f"SELECT {_COLUMNS} {source}", *values)
        for number, of_turn in groupby(rows, itemgetter(0)):
            prompt = ""
            others = []
            for _, is_prompt, packed in of_turn:
                with skipping_damage("text"):
                    if is_prompt:
                        prompt = fold(unpack(packed))
                    else:
                        others.append(fold(unpack(packed)))
            yield number, TurnTexts(prompt, "\n".join(others))


def _match(words: Sequence[str]) -> str:
    """An FTS5 query for all of the words' trigrams, each as a quoted string. Empty if the words are too short."""
    trigrams = dict.fromkeys(word[start : start + 3] for word in words for start in range(len(word) - 2))
    quoted = ['"' + trigram.replace('"', '""') + '"' for trigram in trigrams]
    return " ".join(quoted[:_MOST_TRIGRAMS])
