"""The process that runs an opencode pane's turns, and the database that it writes."""

from pathlib import Path

from msgspec import Struct

from fleetview.agents.opencode.v2.server import server_of
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.programs import Command
from fleetview.core.model.ids import ProcessId
from fleetview.host.processes import Process

VALUED_FLAGS = {
    *("-m", "--model", "-s", "--session", "--prompt", "--agent", "--port", "--hostname", "--log-level"),
    *("--server", "--completions"),
}


class Runner(Struct, frozen=True):
    """In opencode 1 this is the pane's own process, and in opencode 2 a server."""

    process: Process
    database: str | None
    is_server: bool = False
    is_guess: bool = False  # The pane holds no database, and no server was found.


class RunnerFinder:
    """Tells the generations apart by who holds the database open, since both commands are called `opencode`."""

    def __init__(self) -> None:
        self._databases: LruCache[ProcessId, str] = LruCache()

    def of(self, worker: Process) -> Runner:
        own_database = self._held_by(worker)
        if own_database:
            return Runner(worker, own_database)
        server = None if names_its_server(worker) else server_of(worker)
        if server:
            return Runner(server, self._held_by(server) or _usual_database(server), is_server=True)
        return Runner(worker, _usual_database(worker), is_guess=True)

    def _held_by(self, process: Process) -> str | None:
        known = self._databases.get(process.id)
        if known:
            return known
        for path in process.open_files():
            if path.endswith(".db") and "opencode" in Path(path).name:
                return self._databases.put(process.id, path)
        return None


def names_its_server(worker: Process) -> bool:
    """Whether it was told to use the server at some address, which may be anywhere, with any login."""
    command = Command.parse(worker.argv)
    return command.has("--server", "--attach") or command.subcommand(VALUED_FLAGS) == "attach"


def data_home(process: Process) -> Path | None:
    return folder_of(process, "XDG_DATA_HOME", ".local/share")


def _usual_database(process: Process) -> str | None:
    home = data_home(process)
    if home is None:
        return None
    name = process.environment.get("OPENCODE_DB", "opencode.db")
    return str((home / "opencode" / name).resolve())
