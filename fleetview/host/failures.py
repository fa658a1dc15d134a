"""Tells an error that says "it is not there" from one that says only "the question could not be asked".

The first kind gives an empty answer. If the second did too, a lack of file descriptors would look like the death of
every agent, so it raises `NoNewsError`.
"""

import errno
import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from fleetview.core.model.errors import NoNewsError, UnreadableError

T = TypeVar("T")

_GONE = {errno.ENOENT, errno.ESRCH, errno.ESTALE, errno.ENODEV, errno.ENXIO, errno.ENOTCONN}
_NOT_OURS = {errno.EACCES, errno.EPERM}
_NO_SUCH_THING = {errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL}
_ABSENT = frozenset(_GONE | _NOT_OURS | _NO_SUCH_THING)
_SHORTAGES = frozenset({errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.EAGAIN})


def is_shortage(error: OSError) -> bool:
    """Whether the system has run out of descriptors, memory or processes."""
    return error.errno in _SHORTAGES


def no_news(subject: object, error: OSError | MemoryError) -> NoNewsError:
    if isinstance(error, MemoryError):
        return NoNewsError(f"{subject} could not be read: {os.strerror(errno.ENOMEM)}")
    kind = NoNewsError if is_shortage(error) else UnreadableError
    return kind(f"{subject} could not be read: {error.strerror or error}")


def raise_unless_absent(subject: object, error: OSError | MemoryError) -> None:
    """Return only if the error means that the subject is gone, is someone else's, or is not what it was taken for."""
    if isinstance(error, MemoryError) or error.errno not in _ABSENT:
        raise no_news(subject, error) from error


def answer_or(otherwise: T, subject: object, question: Callable[[], T]) -> T:
    """The answer to a question about a file or a process, or `otherwise` if that is absent."""
    try:
        return question()
    except (OSError, MemoryError) as error:
        raise_unless_absent(subject, error)
        return otherwise


def require_descriptors(subject: object, count: int) -> None:
    """Raise `NoNewsError` unless this many files can be opened. It is for libraries that hide why they failed."""
    try:
        with ExitStack() as opened:
            for _ in range(count):
                opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        if is_shortage(error):
            raise no_news(subject, error) from error
