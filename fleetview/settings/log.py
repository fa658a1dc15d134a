"""The log file, for bug reports. It exists only once something has gone wrong."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

from fleetview.settings.state_folder import state_folder

if TYPE_CHECKING:
    from fleetview.core.text.redact import Redactor

_LARGEST = 1 << 20
_logger = logging.getLogger("fleetview")
_redactors: WeakSet["Redactor"] = WeakSet()

# Without a handler, Python would print warnings over the console.
_logger.addHandler(logging.NullHandler())


def log_path() -> Path:
    """Once a log is kept it stays where it is, also when the demo has moved this process to a home of its own."""
    handler = _kept_log()
    return handler.path if handler else state_folder() / "fleetview.log"


def mask_in_log(redactor: "Redactor") -> None:
    """An exception can quote a text from before it was masked, so the log masks these secrets again."""
    _redactors.add(redactor)


def keep_log(crashes_only: bool = False) -> None:
    handler = _kept_log() or _SharedFile(log_path())
    handler.setLevel(logging.ERROR if crashes_only else logging.WARNING)
    _logger.addHandler(handler)


def log_crash(error: BaseException) -> None:
    keep_log()
    _logger.error("fleetview crashed", exc_info=error)


def _kept_log() -> "_SharedFile | None":
    return next((handler for handler in _logger.handlers if isinstance(handler, _SharedFile)), None)


class _SharedFile(logging.Handler):
    """Opens the file for each entry, because several processes share it and any of them may set it aside."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.setFormatter(logging.Formatter("%(asctime)s pid %(process)d %(levelname)s %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        path = self.path
        with suppress(OSError, ImportError):  # a lack of file descriptors can show as either
            entry = _masked(self.format(record))
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            with path.open("a", errors="replace") as file:
                file.write(entry + "\n")
            if path.stat().st_size > _LARGEST:
                path.replace(path.with_suffix(".log.1"))


def _masked(entry: str) -> str:
    """A command that only reads has no intake, so the secrets of this process's own environment are learnt here."""
    from fleetview.core.text.redact import Redactor, mask_key_like  # most commands log nothing
    from fleetview.host.secret_values import secrets_of

    own = Redactor()
    own.learn(secrets_of(os.environ))
    for redactor in [*_redactors, own]:
        entry = redactor.mask(entry)
    return mask_key_like(entry)
