"""Which panes hold an agent, and what each is called."""

from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import Agent, Mode
from fleetview.agents.toolkit.programs import is_shell
from fleetview.core.model.checkpoint import Run
from fleetview.core.model.turn_state import TurnPointers, TurnState
from fleetview.core.status.naming import NameChoices, name_panes
from fleetview.core.text.format import one_line
from fleetview.engine.context import Context
from fleetview.engine.watch.finding import FoundAgent, find_dead_agent, find_living_agent
from fleetview.engine.watch.liveness import check_liveness
from fleetview.engine.watch.start_command import assume_environment, restore_arguments
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.panes import ListedPane, Listing
from fleetview.host.processes import Process, ProcessTable

# An agent may start some time after the last output of the shell or wrapper that starts it, and may print nothing.
_SEARCH_AFTER_OUTPUT = 4.0
_SEARCH_ANYWAY = 15.0


class Discovery:
    """The agents that are being watched."""

    def __init__(self, context: Context, restored: list[TrackedAgent], last_pass_at: float) -> None:
        self._context = context
        self._last_pass_at = last_pass_at
        self._last_searches: dict[str, tuple[ListedPane, float]] = {}
        self.all = restored  # also those that have left their panes, until their turns are over
        self.by_pane = {tracked.run.pane: tracked for tracked in restored if not tracked.run.left_pane}

    def update(self, listing: Listing, now: float) -> None:
        """Take in a fresh list of the server's panes."""
        may_rename = False
        for tracked in list(self.by_pane.values()):
            may_rename |= self._update_known(tracked, listing)

        table = ProcessTable()
        for listed in listing.panes.values():
            known = self.by_pane.get(listed.id)
            may_have_another = known is None or known.is_gone or known.run.may_be_wrapper
            if may_have_another and self._is_search_due(listed, listing.activity[listed.id], now):
                may_rename |= self._search(listed, listing.server, table, now)
                self._last_searches[listed.id] = (listed, now)

        for pane in self._last_searches.keys() - listing.panes.keys():
            del self._last_searches[pane]
        self._last_pass_at = now
        if may_rename or any(not tracked.name for tracked in self.by_pane.values()):
            self._name_all()

    def look_behind_wrapper(self, tracked: TrackedAgent, now: float) -> None:
        """Before a screen is read between sweeps: what it shows may be the work of a wrapper's successor."""
        if not tracked.run.may_be_wrapper or tracked.is_gone or tracked.listed is None:
            return
        if self._search(tracked.listed, tracked.run.server, ProcessTable(), now):
            self._name_all()

    def leave_pane(self, tracked: TrackedAgent) -> None:
        del self.by_pane[tracked.run.pane]
        tracked.run.left_pane = True
        tracked.listed = None
        tracked.screen.parsed = None
        tracked.has_news = True

    def _update_known(self, tracked: TrackedAgent, listing: Listing) -> bool:
        """Whether anything has changed that bears on the panes' names."""
        tracked.lost_server = listing.server != tracked.run.server
        listed = listing.panes.get(tracked.run.pane)
        if listed and listed is tracked.listed and not (tracked.lost_server or tracked.has_moved):
            return False
        if listed is None or tracked.lost_server or tracked.is_damaged or not self._is_same_run(tracked.run, listed):
            self.leave_pane(tracked)
            return True
        has_moved = tracked.has_moved
        tracked.has_moved = False
        before = tracked.listed
        tracked.listed = listed
        if listed == before:
            return has_moved

        if before is None and tracked.process:
            restore_arguments(tracked.process, listed)
            assume_environment(tracked.process, listed, self._context.server)
        if listed.death:
            tracked.run.exit_status = listed.exit_status or tracked.run.exit_status
        # A title may spin, and changes nothing but the screen.
        if before is not None and listed._replace(title="") == before._replace(title=""):
            return has_moved
        tracked.ask_again()
        return True

    def _is_same_run(self, run: Run, listed: ListedPane) -> bool:
        if listed.pid != run.pane_pid:
            return False
        declared = self._declared_agent(listed)
        return declared.name == run.agent if declared else not run.declared

    def _declared_agent(self, listed: ListedPane) -> Agent | None:
        name = listed.agent_option.strip().lower()
        if not name:
            return None
        return self._context.agents.get(name, self._context.agents["generic"])

    def _is_search_due(self, listed: ListedPane, last_output_at: int, now: float) -> bool:
        listed_then, searched_at = self._last_searches.get(listed.id, (None, 0.0))
        if listed != listed_then:
            return True
        if listed.death:
            return False
        return searched_at < last_output_at + _SEARCH_AFTER_OUTPUT or abs(now - searched_at) > _SEARCH_ANYWAY

    def _search(self, listed: ListedPane, server: str, table: ProcessTable, now: float) -> bool:
        """Whether it found anything that bears on the panes' names."""
        known = self.by_pane.get(listed.id)
        declared = self._declared_agent(listed)
        agents = [declared] if declared else self._context.agents.values()
        if not listed.death:
            found = find_living_agent(listed, agents, declared is not None, table)
        elif known is None:
            found = find_dead_agent(listed, agents, declared is not None)
        else:
            found = None

        if found is None:
            return False
        if found.process:
            assume_environment(found.process, listed, self._context.server)
        if known and not known.is_gone:
            return self._pass_from_wrapper(known, found, now)
        if known and _has_outlived_its_agent(found, known.run):
            return False
        self._start_run(found, listed, server, now)
        return True

    def _start_run(self, found: FoundAgent, listed: ListedPane, server: str, now: float) -> None:
        declared = self._declared_agent(listed)
        run = Run(server, listed.id, listed.pid, found.agent.name, now, declared=declared is not None)
        tracked = TrackedAgent(found.agent, run, found.process, listed)
        if found.process is None:
            run.exit_status = listed.exit_status
            # One that failed was a turn. Of one that did not, the answer cannot be found without its process.
            run.headless = found.mode is Mode.HEADLESS and listed.exit_status not in (None, "exit status 0")
            tracked.unstored_secrets = self._context.intake.learn_dead_pane(listed)
        else:
            self._use_process(tracked, found, found.process, now)
            started_at = found.process.id.started_at
            # The kernel's start times can be up to a second early.
            if 0 < self._last_pass_at < started_at + 1:
                run.record_since = started_at
        if declared and declared.name != listed.agent_option.strip().lower():
            named = one_line(listed.agent_option, 40)
            tracked.note_diagnostic("option", f"@fleetview-agent is {named!r}, which is no known agent")
        check_liveness(tracked, thorough=True, now=now)

        predecessor = self.by_pane.get(listed.id) or self._last_run_in(server, listed.id)
        if predecessor and predecessor.is_damaged:
            self._take_over_damaged(predecessor, tracked)
        elif predecessor:
            self._succeed(predecessor, tracked)
        self.all.append(tracked)
        self.by_pane[listed.id] = tracked

    def _pass_from_wrapper(self, tracked: TrackedAgent, found: FoundAgent, now: float) -> bool:
        """The run passes from a wrapper to what it has become or started. Returns whether its folder has changed."""
        known = tracked.process
        process = found.process
        if known is None or process is None or not process.environment or found.agent is not tracked.agent:
            return False
        if process.pid != known.pid and not is_shell(known):
            return False  # a later agent, which gets a run of its own once this one is seen to be dead
        has_only_set_title = process.is_environment_assumed and process.id == known.id and not is_shell(known)
        if known.argv and (known.incarnation == process.incarnation or (has_only_set_title and known.environment)):
            process = known  # a program may overwrite its arguments with a title, so the first reading is the best

        folder_before = tracked.run.cwd
        self._use_process(tracked, found, process, now)
        tracked.credentials.doubted = set(tracked.credentials.names.values())
        tracked.ask_again()
        return tracked.run.cwd != folder_before

    def _use_process(self, tracked: TrackedAgent, found: FoundAgent, process: Process, now: float) -> None:
        tracked.unstored_secrets |= self._context.intake.learn_process(process)
        tracked.process = process
        tracked.launch = None
        run = tracked.run
        run.process = process.id
        run.may_be_wrapper = found.may_be_wrapper(now)
        run.recognised = run.recognised or found.mode is not None
        run.headless = run.headless or found.mode is Mode.HEADLESS
        run.cwd = tracked.transcript.last_result.cwd or process.cwd or run.cwd
        run.zone = process.environment.get("TZ")

    def _last_run_in(self, server: str, pane: str) -> TrackedAgent | None:
        for tracked in reversed(self.all):
            if tracked.run.server == server and tracked.run.pane == pane:
                return tracked
        return None

    def _succeed(self, predecessor: TrackedAgent, tracked: TrackedAgent) -> None:
        """The pane's last turn stays its last, and says nothing about the new process."""
        if not predecessor.run.left_pane:
            self.leave_pane(predecessor)
        pointers = TurnPointers(latest=predecessor.state.pointers.latest, predates_process=True)
        tracked.state = TurnState(pointers=pointers)
        if predecessor.stored.pane:
            tracked.stored.pane = replace(predecessor.stored.pane, reason="")

    def _take_over_damaged(self, damaged: TrackedAgent, tracked: TrackedAgent) -> None:
        """Its transcript is read again from its oldest live turn, whose key then finds that turn."""
        self.all.remove(damaged)
        tracked.stored = damaged.stored
        tracked.state = damaged.state
        starts = [turn.started_at for turn in damaged.state.turns if turn.is_live]
        if starts:
            tracked.run.record_since = min(starts) - 1

    def _name_all(self) -> None:
        choices = {}
        for pane, tracked in self.by_pane.items():
            listed = tracked.listed
            if listed:
                folder = Path(tracked.run.cwd).name
                choices[pane] = NameChoices(listed.name_option, listed.session, listed.window, folder, listed.target)
        for pane, name in name_panes(choices).items():
            tracked = self.by_pane[pane]
            name = self._context.intake.text(name)
            if name != tracked.name:
                tracked.name = name
                tracked.has_news = True


def _has_outlived_its_agent(found: FoundAgent, dead: Run) -> bool:
    """A wrapper whose agent has died is no new agent."""
    if found.process is None or dead.process is None:
        return False
    return found.is_wrapper and found.process.id.started_at <= dead.process.started_at
