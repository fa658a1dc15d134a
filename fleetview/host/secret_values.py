"""The secrets in an environment, told apart from the paths of this machine."""

import os
from collections.abc import Mapping
from pathlib import Path

from fleetview.core.text.redact import secrets_in


def secrets_of(environment: Mapping[str, str]) -> set[str]:
    return secrets_in(environment, _is_path)


def _is_path(value: str) -> bool:
    """Whether a value that starts with a slash names something here, or lies in a top folder that exists."""
    parts = Path(value).parts
    return len(parts) > 1 and os.path.lexists(Path(*parts[:2]))
