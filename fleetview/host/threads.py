"""Doing several slow things at once."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar

from fleetview.core.model.errors import FleetviewError, TimedOutError

K = TypeVar("K")
T = TypeVar("T")


def in_background(work: Callable[[], T], name: str) -> "Future[T]":
    """Unlike an executor's thread, this one does not keep the process from exiting."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


def for_each(
    keys: Iterable[K], work: Callable[[K], T], timeout: float | None = None
) -> tuple[dict[K, T], dict[K, FleetviewError]]:
    """The results and the failures, each in the order of the keys."""
    futures = {key: in_background(partial(work, key), "call") for key in keys}
    wait(futures.values(), timeout)
    results = {}
    failures: dict[K, FleetviewError] = {}
    for key, future in futures.items():
        try:
            results[key] = future.result(timeout=0)
        except FleetviewError as error:
            failures[key] = error
        except TimeoutError:
            failures[key] = TimedOutError(f"there was no answer within {timeout:g} s")
    return results, failures
