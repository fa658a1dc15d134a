"""Listing a server's panes."""

import re
import secrets
import signal
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from fleetview.core.model.errors import NoNewsError, TmuxError
from fleetview.host.tmux import Server, literal

# A title, a name or an option can hold any character, so fields are parted by something that no pane can know.
_NONCE = secrets.token_hex(4)
_FIELD = f"<{_NONCE}"
_END = f">{_NONCE}\n"

# tmux 3.4 prints a backslash before every dollar sign that could begin a variable. The probe shows whether it does.
DOLLAR_PROBE = "$a"
_ESCAPED_DOLLAR = re.compile(r"\\(?=\$[A-Za-z_{])")


class ListedPane(NamedTuple):
    """tmux's own words, in the order of `_FORMAT`."""

    id: str
    pid: str
    tty: str
    width: str
    height: str
    session: str
    window_index: str
    pane_index: str
    window: str
    title: str
    name_option: str
    agent_option: str
    credential_option: str
    transcript_option: str
    start_command: str  # quoted as tmux quotes; empty for a plain shell
    death: str  # empty while it lives, else "STATUS,SIGNAL"
    recover_option: str = ""

    @property
    def target(self) -> str:
        return f"{self.session}:{self.window_index}.{self.pane_index}"

    @property
    def exit_status(self) -> str | None:
        status, _, killer = self.death.partition(",")
        if killer.isdigit() and int(killer) in set(signal.Signals):
            killer = signal.Signals(int(killer)).name
        if killer:
            return f"signal {killer}"
        return f"exit status {status}" if status else None


_FORMAT = _FIELD.join(
    [
        "#{window_activity} #{pane_id}",
        "#{pane_pid}",
        "#{pane_tty}",
        "#{pane_width}",
        "#{pane_height}",
        "#{session_name}",
        "#{window_index}",
        "#{pane_index}",
        "#{window_name}",
        "#{pane_title}",
        "#{@fleetview-name}",
        "#{@fleetview-agent}",
        "#{@fleetview-credential}",
        "#{@fleetview-transcript}",
        "#{pane_start_command}",
        "#{?pane_dead,#{pane_dead_status}#,#{pane_dead_signal},}",
        "#{@fleetview-recover}",
    ]
)
IDENTITY = "#{pid}-#{start_time}"
"""Tells a server from a later one on the same socket, which will reuse its pane ids."""


class Listing(Struct, frozen=True):
    """The panes of one server at one moment, by their ids."""

    server: str  # its identity
    panes: dict[str, ListedPane]
    activity: dict[str, int]  # when each pane's window last had output, in whole seconds
    records: dict[str, ListedPane] = field(default_factory=dict)  # the same panes, by what tmux printed for each


def list_panes(server: Server, earlier: Listing | None = None) -> Listing:
    """Each pane once, under the first session that links it. One that `earlier` has unchanged is the same object."""
    known = earlier.records if earlier else {}
    listing = _ask_for_panes(server, known)
    if listing.panes or not server.run("list-sessions", "-F", "#{session_id}").strip():
        return listing
    # The server's first session may have begun between those two questions.
    listing = _ask_for_panes(server, known)
    if not listing.panes:
        raise TmuxError("tmux's list of panes was cut short")
    return listing


def _ask_for_panes(server: Server, known: Mapping[str, ListedPane]) -> Listing:
    header_format = f"{IDENTITY} {DOLLAR_PROBE}"
    words = ("display-message", "-p", header_format, ";", "list-panes", "-a", "-F", _FORMAT + _END.rstrip())
    # A server with no sessions refuses `list-panes`, and has no panes.
    header, _, output = server.run(*words, in_part=True).partition("\n")
    identity, _, probe = header.partition(" ")
    output = as_written(output, probe)
    if not identity or not (output == "" or output.endswith(_END)):
        raise TmuxError("tmux's list of panes was cut short")
    listing = Listing(identity, {}, {})
    for record in output.split(_END)[:-1]:
        activity, _, rest = record.partition(" ")
        pane = known.get(rest) or ListedPane(*rest.split(_FIELD))
        listing.records[rest] = pane
        if pane.id not in listing.panes:
            listing.panes[pane.id] = pane
            listing.activity[pane.id] = int(activity or 0)
    return listing


def as_written(printed: str, probe: str) -> str:
    """What a format gave, without the backslashes that tmux added. `probe` is how it printed `DOLLAR_PROBE`."""
    return printed if probe == DOLLAR_PROBE else _ESCAPED_DOLLAR.sub("", printed)


def pane_environment(server: Server, pane: str) -> dict[str, str]:
    """What tmux would give a new process in a pane's session. It holds secrets."""
    words = ("display-message", "-p", DOLLAR_PROBE, ";", "show-environment", "-g", ";", "show-environment", "-t", pane)
    probe, _, shown = server.run(*words).partition("\n")
    environment = {}
    for line in as_written(shown, probe).splitlines():
        name, equals, value = line.partition("=")
        if equals:
            environment[name] = value
        else:
            environment.pop(name.removeprefix("-"), None)
    return environment


def find_target(server: Server, target: str) -> str | None:
    """The id of the pane that a tmux target names. A session's name must match in full."""
    exact = literal(target if target.startswith(("=", "$", "@", "%", ":")) else f"={target}")
    try:
        return server.run("has-session", "-t", exact, ";", "display-message", "-p", "-t", exact, "#{pane_id}").strip()
    except NoNewsError:
        raise
    except TmuxError:
        return None
