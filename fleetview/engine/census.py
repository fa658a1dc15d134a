"""Which panes hold an agent, and whether each agent's process is still there."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Agent, Mode
from fleetview.agents.toolkit.programs import is_shell
from fleetview.core.sight import Life
from fleetview.core.status.naming import Address, name_panes
from fleetview.core.text.format import one_line
from fleetview.core.text.redact import Redactor, secrets_in
from fleetview.engine.dossier import Dossier, Watched
from fleetview.engine.finding import Found, dead_agent, living_agent
from fleetview.host.panes import ListedPane, Listing
from fleetview.host.processes import Process, ProcessTable

# An agent may start some time after the last output of the shell or wrapper that starts it, and may print nothing.
_AFTER_OUTPUT = 4.0
_ANYWAY = 15.0


class Census:
    def __init__(self, agents: Mapping[str, Agent], secrets: Redactor, watched: list[Watched]) -> None:
        self._agents, self._secrets = agents, secrets
        self.everyone = watched
        self.seated = {one.dossier.pane: one for one in watched if not one.dossier.retired}
        self._last_pass = 0.0
        self._searched: dict[str, tuple[ListedPane, float]] = {}
        for one in watched:
            if one.process:
                secrets.learn(secrets_in(one.process.environment, os.path.exists))

    def take(self, listing: Listing, now: float, last_pass: float) -> None:
        self._last_pass = last_pass
        is_different = False
        for one in list(self.seated.values()):
            listed = listing.panes.get(one.dossier.pane) if listing.server == one.dossier.server else None
            if listed is None or not self._is_same_seat(one.dossier, listed):
                self.retire(one)
                is_different = True
            elif listed != one.listed:
                if one.listed is None or listed._replace(title="") != one.listed._replace(title=""):
                    is_different, one.changed, one.is_account_known, one.linked_at = True, True, False, 0.0
                one.listed = listed
        table = ProcessTable()
        for listed in listing.panes.values():
            sitting = self.seated.get(listed.id)
            is_open = sitting is None or sitting.life is Life.GONE or sitting.dossier.provisional
            if is_open and self._is_worth_a_search(listed, listing, now):
                is_different |= self._search(listed, listing.server, table, now)
        self._searched = {pane: search for pane, search in self._searched.items() if pane in listing.panes}
        if is_different:
            self._name_everyone()

    def reconsider(self, one: Watched, now: float) -> None:
        """Before its screen is read between sweeps: what that shows may be the work of a wrapper's successor."""
        is_open = one.dossier.provisional and one.life is not Life.GONE
        if is_open and one.listed and self._search(one.listed, one.dossier.server, ProcessTable(), now):
            self._name_everyone()

    def retire(self, one: Watched) -> None:
        del self.seated[one.dossier.pane]
        one.dossier.retired = one.changed = True
        one.listed = one.reading = None

    def _is_same_seat(self, dossier: Dossier, listed: ListedPane) -> bool:
        declared = self._declared(listed)
        return listed.pid == dossier.pane_pid and (declared.name == dossier.agent if declared else not dossier.declared)

    def _declared(self, listed: ListedPane) -> Agent | None:
        name = listed.agent_option.strip().lower()
        return self._agents.get(name, self._agents["generic"]) if name else None

    def _is_worth_a_search(self, listed: ListedPane, listing: Listing, now: float) -> bool:
        before, searched_at = self._searched.get(listed.id, (None, 0.0))
        is_due = searched_at < listing.activity[listed.id] + _AFTER_OUTPUT or abs(now - searched_at) > _ANYWAY
        if listed == before and (listed.death or not is_due):
            return False
        self._searched[listed.id] = (listed, now)
        return True

    def _search(self, listed: ListedPane, server: str, table: ProcessTable, now: float) -> bool:
        """Whether it found anything that bears on the panes' names."""
        before, declared = self.seated.get(listed.id), self._declared(listed)
        agents = [declared] if declared else self._agents.values()
        if listed.death:
            found = None if before else dead_agent(listed, agents, bool(declared))
        else:
            found = living_agent(listed, agents, bool(declared), table)
        if found is None:
            return False
        if before and before.life is not Life.GONE:
            return self._correct(before, found, now)
        if before and _has_outlived(found, before.dossier):
            return False
        self._seat(found, listed, server, now)
        return True

    def _seat(self, found: Found, listed: ListedPane, server: str, now: float) -> None:
        declared = self._declared(listed)
        dossier = Dossier(server, listed.id, listed.pid, found.agent.name, now, declared=bool(declared))
        one = Watched(dossier, found.agent, found.process, listed=listed)
        if process := found.process:
            self._adopt(one, found, process, now)
            # The kernel's start times can be up to a second early.
            dossier.owed_from = process.id.started_at if 0 < self._last_pass < process.id.started_at + 1 else None
        if declared and declared.name != listed.agent_option.strip().lower():
            one.troubles["option"] = (
                f"@fleetview-agent is {one_line(listed.agent_option, 40)!r}, which is no known agent"
            )
        self._succeed(self.seated.get(listed.id) or self._last_in(server, listed.id), one)
        self.everyone.append(one)
        self.seated[listed.id] = one
        check_life(one, thorough=True, now=now)

    def _correct(self, one: Watched, found: Found, now: float) -> bool:
        """The seat passes from a wrapper to what it has become or started. Returns whether the folder has changed."""
        known, process, cwd = one.process, found.process, one.dossier.cwd
        if not (known and process and process.environment and found.agent is one.agent):
            return False
        if process.pid != known.pid and not is_shell(known):
            return False  # a later agent, which gets a seat of its own once this one is seen to be dead
        # A program may overwrite its arguments with a title, so the first reading of one program is the best.
        self._adopt(one, found, known if known.argv and known.incarnation == process.incarnation else process, now)
        one.doubted_credentials = set(one.dossier.credentials.values())
        one.changed, one.is_account_known, one.linked_at = True, False, 0.0
        return one.dossier.cwd != cwd

    def _adopt(self, one: Watched, found: Found, process: Process, now: float) -> None:
        dossier, one.process = one.dossier, process
        dossier.process, dossier.provisional = process.id, found.is_provisional(now)
        dossier.recognised |= found.mode is not None
        dossier.headless |= found.mode is Mode.HEADLESS
        dossier.cwd, dossier.zone = process.cwd or dossier.cwd, process.environment.get("TZ")
        self._secrets.learn(secrets_in(process.environment, os.path.exists))

    def _last_in(self, server: str, pane: str) -> Watched | None:
        earlier = (one for one in reversed(self.everyone) if (one.dossier.server, one.dossier.pane) == (server, pane))
        return next(earlier, None)

    def _succeed(self, before: Watched | None, one: Watched) -> None:
        """The pane's last turn stays its last, and says nothing about the new process."""
        if before is None:
            return
        if not before.dossier.retired:
            self.retire(before)
        one.dossier.place.latest, one.dossier.place.inherited = before.dossier.place.latest, True
        one.pane = before.pane and replace(before.pane, reason="")

    def _name_everyone(self) -> None:
        addresses = {
            pane: Address(listed.name_option, listed.session, listed.window, Path(one.dossier.cwd).name, listed.target)
            for pane, one in self.seated.items()
            if (listed := one.listed)
        }
        for pane, name in name_panes(addresses).items():
            one = self.seated[pane]
            one.changed |= name != one.name
            one.name = name


def _has_outlived(found: Found, agent: Dossier) -> bool:
    """A wrapper whose agent has died is no new agent."""
    is_older = found.process and agent.process and found.process.id.started_at <= agent.process.started_at
    return found.is_wrapper and bool(is_older)


def check_life(one: Watched, thorough: bool, now: float) -> bool:
    """Whether it has just died. Only a thorough check sees a zombie, a reused pid or a suspension."""
    before, process = (one.life, one.runner_alive), one.process
    if one.life is not Life.GONE:
        if process is None or not process.has_pid() or (thorough and not process.is_alive()):
            one.life, one.dossier.died_at = Life.GONE, one.dossier.died_at or now
            one.dossier.exit_status = one.dossier.exit_status or (process.exit_status() if process else None)
        elif thorough:
            one.life = Life.SUSPENDED if process.is_suspended() else Life.ALIVE
    if one.dossier.runner is None:
        one.runner_alive = None
    elif one.runner is None or one.runner.id != one.dossier.runner:
        one.runner = Process.revive(one.dossier.runner)
        one.runner_alive = one.runner is not None
    elif one.runner_alive:
        one.runner_alive = one.runner.is_alive() if thorough else one.runner.has_pid()
    one.changed |= before != (one.life, one.runner_alive)
    return one.life is Life.GONE and before[0] is not Life.GONE
