"""Which panes hold an agent, and whether each agent's process is still there."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Agent, Mode
from fleetview.core.naming import Address, name_panes
from fleetview.core.secrecy import Secrets
from fleetview.core.sight import Life
from fleetview.core.wording import one_line
from fleetview.engine.dossier import Dossier, Watched
from fleetview.host.panes import ListedPane, Listing
from fleetview.host.processes import Process, ProcessTable

# An agent may start some time after the last output of the shell or wrapper that starts it, and may print nothing.
_AFTER_OUTPUT = 4.0
_ANYWAY = 15.0

_Found = tuple[Agent, Process | None, Mode | None]


class Census:
    def __init__(self, agents: Mapping[str, Agent], secrets: Secrets, watched: list[Watched]) -> None:
        self._agents, self._secrets = agents, secrets
        self.everyone = watched
        self.seated = {one.dossier.pane: one for one in watched if not one.dossier.retired}
        self._last_pass = 0.0
        self._searched: dict[str, tuple[ListedPane, float]] = {}
        for one in watched:
            if one.process:
                secrets.learn(one.process.environment)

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
                    is_different, one.is_account_known, one.linked_at = True, False, 0.0
                one.listed, one.changed = listed, True
        table = ProcessTable()
        for listed in listing.panes.values():
            sitting = self.seated.get(listed.id)
            if (sitting is None or sitting.life is Life.GONE) and self._is_worth_a_search(listed, listing, now):
                is_different |= self._search(listed, listing.server, table, now)
        self._searched = {pane: search for pane, search in self._searched.items() if pane in listing.panes}
        if is_different:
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
        before, declared = self.seated.get(listed.id), self._declared(listed)
        if listed.death:
            found = None if before else self._dead_agent(listed, declared)
        else:
            found = next(self._living_agents(listed, declared, table), None)
        if found is None:
            return False
        agent, process, mode = found
        dossier = Dossier(server, listed.id, listed.pid, agent.name, now, process.id if process else None)
        dossier.declared, dossier.recognised, dossier.headless = bool(declared), bool(mode), mode is Mode.HEADLESS
        one = Watched(dossier, agent, process, listed=listed)
        if process:
            dossier.cwd, dossier.zone = process.cwd, process.environment.get("TZ")
            # The kernel's start times can be up to a second early.
            dossier.owed_from = process.id.started_at if 0 < self._last_pass < process.id.started_at + 1 else None
            self._secrets.learn(process.environment)
        if declared and declared.name != listed.agent_option.strip().lower():
            one.troubles["option"] = (
                f"@fleetview-agent is {one_line(listed.agent_option, 40)!r}, which is no known agent"
            )
        self._succeed(before or self._last_in(server, listed.id), one)
        self.everyone.append(one)
        self.seated[listed.id] = one
        check_life(one, thorough=True, now=now)
        return True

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

    def _living_agents(self, listed: ListedPane, declared: Agent | None, table: ProcessTable) -> Iterator[_Found]:
        """The outermost comes first, so an agent that another one has started is never the pane's."""
        for process in table.family(int(listed.pid)):
            for agent in [declared] if declared else self._agents.values():
                mode = agent.recognise(process.name, process.argv, process.executable)
                if mode or declared:
                    yield agent, process, mode

    def _dead_agent(self, listed: ListedPane, declared: Agent | None) -> _Found | None:
        """A pane that died before it was ever seen still says what it was started with."""
        words: list[str] = []
        with suppress(ValueError):
            words = shlex.split(listed.start_command)
            words = shlex.split(words[0]) if len(words) == 1 else words
        while words and (words[0] in ("env", "exec") or "=" in words[0]):
            del words[0]
        known = (
            agent for agent in self._agents.values() if words and agent.recognise(Path(words[0]).name, words, words[0])
        )
        agent = declared or next(known, None)
        return (agent, None, None) if agent else None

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
