"""The user's settings. No setting is required."""

import re
from pathlib import Path
from typing import Annotated, Literal, get_args, get_type_hints

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr

from fleetview.agents.registry import agent_names
from fleetview.core.model.errors import UsageError
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.core.model.observation import Seconds, Timers
from fleetview.core.model.recovery import Recovery
from fleetview.core.model.usage import Rates
from fleetview.settings.paths import settings_folder

AlertKind = Literal["needs_input", "failure", "quarantine", "release", "headroom"]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the settings file. A misspelt key is an error, because ignoring it would hide a lost setting."""


class ConsoleSettings(Section, frozen=True):
    """The `[console]` table."""

    theme: str = "dark"
    ascii: bool = False
    away_after: Annotated[float, Meta(ge=0, le=1e9)] = 1800.0  # seconds without input, after which the digest opens
    pager: tuple[str, ...] = ()  # the words that run a pager or a diff tool


class Notifications(Section, frozen=True):
    """The `[notifications]` table."""

    on: tuple[AlertKind, ...] = ("needs_input", "failure", "quarantine", "release", "headroom")
    bell: bool = True
    terminal: bool = False
    command: tuple[str, ...] = ()
    timeout: Seconds = 10.0
    debounce: Annotated[float, Meta(ge=0, le=3600)] = 2.0


class NamedCredential(Section, frozen=True):
    """A login in a config folder, or a key in one of fleetview's own environment variables."""

    name: Annotated[str, Meta(min_length=1)]
    agent: str
    folder: str | None = None
    key_variable: Annotated[str, Meta(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    provider: str | None = None
    pool: Annotated[str, Meta(min_length=1)] | None = None  # failover stays within one

    def __post_init__(self) -> None:
        if self.folder is None and self.key_variable is None:
            raise ValueError("Expected `folder` or `key_variable`")
        force_setattr(self, "agent", self.agent.strip().lower())
        if self.agent not in agent_names():
            raise ValueError(f"Expected `agent` to be one of {', '.join(agent_names())}")


class HostSettings(Section, frozen=True):
    """One entry of `[[hosts]]`."""

    name: str
    ssh: Annotated[str, Meta(min_length=1)] | None = None  # a destination, as ssh takes it
    program: tuple[str, ...] = ()  # with `ssh`, the words that run fleetview there, if it need not be looked for
    command: tuple[str, ...] = ()  # in place of `ssh`, all the words that run it
    terminal_command: tuple[str, ...] = ()  # the same words with a terminal, for going to a pane

    def __post_init__(self) -> None:
        force_setattr(self, "name", self.name.strip())
        force_setattr(self, "ssh", self.ssh.strip() if self.ssh else None)
        if not re.fullmatch(r"\w[\w.-]{0,39}", self.name):
            raise ValueError("Expected `name` to be at most 40 letters, digits, dots, hyphens and underscores")
        if self.name.casefold() == LOCAL_HOST:
            raise ValueError(f"Expected another `name`, because this machine is called {LOCAL_HOST!r}")
        if bool(self.ssh) == bool(self.command):
            raise ValueError("Expected either `ssh` or `command`")
        if self.ssh and (self.ssh.startswith("-") or len(self.ssh.split()) > 1):
            raise ValueError("Expected `ssh` to be one destination, with any options in ~/.ssh/config")
        if self.program and not self.ssh:
            raise ValueError("Expected `program` only beside `ssh`")
        if "--stdio" in (*self.command, *self.program):
            raise ValueError("Expected the words without `serve --stdio`, which fleetview adds")


class Shared(Section, frozen=True):
    """The `[shared]` table."""

    database: Annotated[str, Meta(min_length=1)] | None = None
    name: Annotated[str, Meta(min_length=1, max_length=40)] | None = None  # of this host; without it, its host name


class History(Section, frozen=True):
    """The `[history]` table."""

    keep_days: Annotated[float, Meta(gt=0, le=1e5)] | None = None


class Settings(Section, frozen=True):
    """The whole of `config.toml`."""

    timers: Timers = Timers()
    console: ConsoleSettings = ConsoleSettings()
    keys: dict[str, str] = field(default_factory=dict)  # an action's name, and the keys for it
    notifications: Notifications = Notifications()
    credentials: tuple[NamedCredential, ...] = ()
    history: History = History()
    recovery: Recovery = Recovery()
    hosts: tuple[HostSettings, ...] = ()
    shared: Shared = Shared()
    prices: dict[str, Rates] = field(default_factory=dict)  # by the name of a model

    def __post_init__(self) -> None:
        _require_distinct("credentials", [named.name for named in self.credentials])
        _require_distinct("hosts", [host.name.casefold() for host in self.hosts])


def _require_distinct(table: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"Expected each `name` in `{table}` once, and {name!r} is repeated")


def load_settings(named: Path | None = None) -> Settings:
    path = named or settings_folder() / "config.toml"
    if named is None and not path.exists():
        return Settings()
    import tomllib  # a user who has no settings does not wait for it

    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _check_prices(path, tables.get("prices"))
        return msgspec.convert(tables, Settings)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: expected UTF-8 text") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        complaint = str(error).replace("`$.", "`")
        raise UsageError(f"{path}: {complaint}{_choices(str(error))}") from error


def _check_prices(path: Path, prices: object) -> None:
    """msgspec would not say which model's price is wrong."""
    if not isinstance(prices, dict):
        return
    for model, rates in prices.items():
        try:
            msgspec.convert(rates, Rates)
        except msgspec.ValidationError as error:
            complaint = str(error).replace("`$.", "`")
            advice = f'under a line `[prices."MODEL"]`, give a number for each of {", ".join(Rates.__struct_fields__)}'
            raise UsageError(f"{path}: the price of {model!r}: {complaint}; {advice}") from error


def _choices(complaint: str) -> str:
    """msgspec says what it found where, and for these mistakes not what it would have taken."""
    if complaint.startswith("Invalid enum value"):
        return f"; expected one of {', '.join(get_args(AlertKind))}"
    list_of_tables = re.search(r"at `\$\.(hosts|credentials)(\[\d+\])?`$", complaint)
    if list_of_tables and complaint.startswith(("Expected `array`", "Expected `object`")):
        return f"; write each as a table of its own, under a line `[[{list_of_tables[1]}]]`"
    if complaint.startswith("Expected `array`, got `str`"):
        return '; write a list, such as ["one", "two"]'
    if not complaint.startswith("Object contains unknown field"):
        return ""
    table = re.search(r"at `\$\.(\w+)", complaint)
    kind = get_type_hints(Settings)[table[1]] if table else Settings
    if get_args(kind):
        kind = get_args(kind)[0]  # a list of tables
    return f"; expected one of {', '.join(kind.__struct_fields__)}"
