"""Asking about processes that may end at any moment."""

from contextlib import suppress

import psutil


def living(processes, condition=lambda _process: True):
    """Those that meet the condition. A zombie is left out, and so is one that ends while it is asked."""
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE and condition(process):
                found.append(process)
    return found
