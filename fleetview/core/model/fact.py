"""What hosts tell each other about accounts."""

from msgspec import Struct


class News(Struct, frozen=True):
    """Facts about accounts, and each host's load on them."""

    cursor: str = ""  # of the peer that it was read from, for the next read
