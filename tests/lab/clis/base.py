"""What the lab must know about a CLI."""

import json
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from tests.lab.model.keys import key_of

FAR_FUTURE = 4102444800000  # when a made-up login expires, in epoch milliseconds


class Setup(Struct, frozen=True):
    """Where and as whom a CLI is to run."""

    folder: Path  # the credential's own config folder, which exists
    home: Path
    project: Path
    credential: str
    model_url: str

    @property
    def key(self) -> str:
        return key_of(self.credential)


class Launch(Struct, frozen=True):
    """How a CLI is started once its settings are written."""

    arguments: list[str]
    variables: dict[str, str]


class Cli(Struct, frozen=True):
    """One agent CLI: where its releases come from, how it is set up, and what it can do."""

    name: str
    packages: dict[str, str]  # npm packages by the first release that each holds, the oldest first
    older_releases: tuple[str, ...]  # those that `all` checks beside the newest
    prepare: Callable[[Setup], Launch]
    headless: tuple[str, ...]  # the arguments that go before a prompt to run it with no interface
    transcripts: str  # a glob for the transcripts in a config folder
    lacks: tuple[str, ...] = ()  # the scenarios that it has no feature for
    # Without the response's headers, a spent allowance cannot be told from a throttle.
    drops_limit_headers_since: str | None = None  # the first release that does not keep them


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
