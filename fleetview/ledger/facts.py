"""Facts about accounts, from this host and from others."""

from collections.abc import Iterable

from fleetview.core.model.fact import Fact, KnownFact
from fleetview.ledger.codec import decode, encode
from fleetview.ledger.database import Database
from fleetview.ledger.schema import StoredFact


class FactTable:
    """Each fact has a number, which rises in the order in which this host has learnt them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, known: KnownFact, sender: str = "") -> bool:
        """Whether it was new."""
        fact = known.fact
        # An insert that is ignored would still use up a number.
        if self._database.value("SELECT 1 FROM facts WHERE id = ?", fact.id):
            return False
        self._database.insert(
            "facts",
            id=fact.id,
            account=fact.account,
            keep_until=fact.keep_until,
            learnt_at=known.learnt_at,
            sender=None if known.is_own else sender,
            text=known.text,
            details=encode(fact, StoredFact),
        )
        return True

    def unknown(self, facts: Iterable[Fact]) -> list[Fact]:
        return [fact for fact in facts if not self._database.value("SELECT 1 FROM facts WHERE id = ?", fact.id)]

    def of_account(self, account: str) -> list[KnownFact]:
        query = "SELECT details, learnt_at, sender IS NULL, text FROM facts WHERE account = ? ORDER BY number"
        found = []
        for details, learnt_at, is_own, text in self._database.rows(query, account):
            fact = decode(details, StoredFact, Fact)
            if fact:
                found.append(KnownFact(fact, learnt_at, bool(is_own), text))
        return found

    def between(self, after: int, last: int, not_from: str, most: int) -> tuple[list[Fact], int | None]:
        """If there may be more than `most`, also the number to go on from."""
        query = """SELECT number, details FROM facts
            WHERE number > ? AND number <= ? AND sender IS NOT ? ORDER BY number LIMIT ?"""
        rows = self._database.rows(query, after, last, not_from, most)
        facts = [decode(details, StoredFact, Fact) for _, details in rows]
        return [fact for fact in facts if fact], rows[-1][0] if len(rows) == most else None

    @property
    def last_number(self) -> int:
        return int(self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'facts'") or 0)

    @property
    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM facts"))

    def note_met_again(self, fact_id: str, at: float) -> None:
        """Another turn has run into this limit, so only a turn that starts after that one can lift it."""
        self._database.run("UPDATE facts SET learnt_at = max(learnt_at, ?) WHERE id = ?", at, fact_id)

    def remove(self, fact_id: str) -> None:
        self._database.run("DELETE FROM facts WHERE id = ?", fact_id)

    def follow_clock(self, seconds_back: float) -> None:
        self._database.run("UPDATE facts SET learnt_at = learnt_at - ?", seconds_back)

    def prune(self, now: float) -> None:
        self._database.run("DELETE FROM facts WHERE keep_until < ?", now)
