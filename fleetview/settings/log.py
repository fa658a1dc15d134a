"""The log file, for bug reports. It exists only once something has gone wrong."""

import logging
from contextlib import suppress
from pathlib import Path

from fleetview.core.text.redact import mask_key_like
from fleetview.settings.paths import state_folder

_LARGEST = 1 << 20


def log_path() -> Path:
    return state_folder() / "fleetview.log"


class _SharedFile(logging.Handler):
    """Opens the file for each entry, because several processes share it and any of them may set it aside."""

    def emit(self, record: logging.LogRecord) -> None:
        path = log_path()
        with suppress(OSError):
            path.touch(mode=0o600)
            with path.open("a", errors="replace") as file:
                file.write(mask_key_like(self.format(record)) + "\n")
            if path.stat().st_size > _LARGEST:
                path.replace(path.with_suffix(".log.1"))


def keep_log() -> None:
    logger = logging.getLogger("fleetview")
    if not any(isinstance(handler, _SharedFile) for handler in logger.handlers):
        handler = _SharedFile()
        handler.setFormatter(logging.Formatter("%(asctime)s pid %(process)d %(levelname)s %(message)s"))
        logger.addHandler(handler)
