"""Keeping a cursor inside a list, and inside the part of the list that is shown."""


def clamp(number: int, lowest: int, highest: int) -> int:
    """Where the bounds cross, as they do for an empty list, the lowest wins."""
    return max(lowest, min(number, highest))


def keep_in_view(top: int, cursor: int, height: int, total: int) -> int:
    """The first row to show, moved as little as possible from `top`."""
    top = clamp(top, cursor - height + 1, cursor)
    return clamp(top, 0, total - height)
