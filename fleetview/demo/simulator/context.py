"""The size of a simulated conversation, which each request reads again from the cache."""

FRESH_INPUT = 1200
"""The tokens that each request adds."""

_INSTRUCTIONS = 18_000
_LARGEST = 160_000


class Context:
    """It starts again from its instructions when it is full, as after a compaction."""

    def __init__(self) -> None:
        self._size = _INSTRUCTIONS

    def read_and_grow(self, output: int) -> int:
        """Returns the tokens that the request has read from the cache."""
        cached = self._size
        self._size += FRESH_INPUT + output
        if self._size > _LARGEST:
            self._size = _INSTRUCTIONS
        return cached
