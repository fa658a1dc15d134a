"""A place that keeps facts: this host's ledger, another host's, or a database."""

from typing import Protocol

from fleetview.core.model.fact import News


class Peer(Protocol):
    """One thread may read while another writes. A call that fails raises a `FleetviewError`, and may be repeated."""

    @property
    def name(self) -> str: ...

    def read(self, cursor: str, wait: float) -> News:
        """What it has learnt since the cursor, or with an empty or unknown one all that it knows.

        If there is nothing new, it waits for news for up to `wait` seconds.
        """

    def write(self, news: News) -> None:
        """What it knows already changes nothing."""
