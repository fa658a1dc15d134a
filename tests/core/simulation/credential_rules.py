"""What must hold for the credential, judged against the limits that the agent really met."""

from fleetview.core.model.enums import Cause


def has_limit(task):
    return task.fault is not None and task.fault.cause is Cause.SPENT


class CredentialRules:
    def __init__(self, world):
        self.world = world
        self.reached = set()  # the cases that the checks have really met
        self._order = None  # the operator's quarantine
        self._before_release = set()  # the words of the limits that came before the last release
        self._dated_before_release = set()  # those of them that a transcript dates
        self._known_at_release = set()  # those of them that the watcher had seen
        self._has_clock_jumped = False

    def note_order(self, order):
        self._order = order

    def note_clock_jump(self):
        """A record that is still unread was dated by another clock than the release, so their order is unknown."""
        self._has_clock_jumped = True
        self._dated_before_release.clear()
        if self.world.awaits_binding:
            self._known_at_release.clear()

    def note_release(self):
        """A notice that only the screen has is dated by when it is first seen, which may be after the release."""
        world = self.world
        self._order = None
        has_true_dates = world.is_always_bound and not world.agent.has_lost_rows and not self._has_clock_jumped
        for task in filter(has_limit, world.agent.tasks):
            self._before_release.add(task.fault.text)
            if task.is_fault_recorded and has_true_dates:
                self._dated_before_release.add(task.fault.text)
        for turn in filter(has_limit, world.turn_rules.turns.values()):
            self.reached.add("a release after a limit")
            self._known_at_release.add(turn.fault.text)

    def check(self):
        in_force = self._in_force()
        by_operators = [quarantine.reason for quarantine in in_force if not quarantine.is_automatic]
        assert by_operators == ([self._order.reason] if self._order else []), "an operator's quarantine was lifted"

        limits = {task.fault.text: task for task in self.world.agent.tasks if has_limit(task)}
        if any(task.is_history for task in limits.values()):
            self.reached.add("a limit from before the process")
        for quarantine in in_force:
            if quarantine.is_automatic:
                assert quarantine.reason in limits, "something other than a limit quarantined"
                task = limits[quarantine.reason]
                assert not task.is_history, "a limit from before the process quarantined"
                assert quarantine.until == task.fault.reset_at, "a quarantine does not end at its reset"
                released = self._known_at_release | self._dated_before_release
                assert quarantine.reason not in released, "a release did not stick"

    def check_limit_was_noticed(self):
        """Call it once the watcher has had a good look at an unchanging screen."""
        world = self.world
        on_screen = world.observation.parsed.fault
        task = next((task for task in world.agent.tasks if has_limit(task) and task.fault == on_screen), None)
        if task is None or task.is_history or task.fault.text in self._before_release:
            return
        turns = [turn for turn in world.turn_rules.turns.values() if turn.prompt == task.prompt]
        if self._has_clock_jumped and any(turn.sent and has_limit(turn) for turn in turns):
            return  # a prompt that was sent by another clock cannot tell its notice from a like one before it
        if any(turn.forced for turn in turns):
            return  # a notice that was on the screen when an operator settled its turn has been attended to
        if world.observation.is_bound and world.agent.has_lost_rows:
            return  # what is left of the transcript may end in an answer, or in an error that is no limit
        if task.fault.reset_at > world.clock.now:
            self.reached.add("a limit in the present")
            assert any(quarantine.is_automatic for quarantine in self._in_force()), "a limit was missed"

    def _in_force(self):
        return self.world.watcher.credential.in_force(self.world.clock.now)
