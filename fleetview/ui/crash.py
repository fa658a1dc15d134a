"""What happens to an exception that nothing in the console expected.

Textual would print it with every local variable, and those may hold secrets. It goes to the log instead, as a plain
traceback, and the terminal gets one line.
"""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fleetview.settings.log import log_path

log = logging.getLogger(__name__)


def crash_message(error: BaseException) -> str:
    """It leaves out the exception's own text, which has not been masked."""
    return f"the console crashed with {type(error).__name__}. The traceback is in {log_path()}"


@contextmanager
def catching_thread_crashes(crash: Callable[[BaseException], None]) -> Iterator[None]:
    def hook(arguments: threading.ExceptHookArgs) -> None:
        crash(arguments.exc_value or arguments.exc_type())

    previous_hook = threading.excepthook
    threading.excepthook = hook
    try:
        yield
    finally:
        threading.excepthook = previous_hook


def catch_task_crashes(loop: asyncio.AbstractEventLoop, crash: Callable[[BaseException], None]) -> None:
    """This covers the loop's callbacks, and the tasks that nothing awaits."""

    def handler(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if "exception" in context:
            crash(context["exception"])
        else:
            log.info("asyncio: %s", context["message"])

    loop.set_exception_handler(handler)
