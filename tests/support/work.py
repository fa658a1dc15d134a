"""Counting the work that a function does, which unlike its time is the same on a busy machine."""

import re
import sys
from collections import Counter
from functools import cache

# The code that reads a row runs most lines by far, and to count those would make the tests slow.
_COUNTED = re.compile(r"fleetview/(?!agents/toolkit/json_object|core/text|core/screen)|/copy\.py|/pathlib")


_is_counted = cache(_COUNTED.search)


def lines_run(function):
    """How many lines of Python it runs, by the name of the function that they are in."""
    counts = Counter()

    def count(frame, _event, _argument):
        counts[frame.f_code.co_qualname] += 1
        return count

    def enter(frame, _event, _argument):
        return count if _is_counted(frame.f_code.co_filename) else None

    earlier = sys.gettrace()
    sys.settrace(enter)
    try:
        function()
    finally:
        sys.settrace(earlier)
    return counts
