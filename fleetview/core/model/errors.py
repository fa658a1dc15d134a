"""The failures that a user can cause or mend. Each message names its cause, and each kind has an exit code."""


class FleetviewError(Exception):
    """Something could not be done."""

    exit_code = 1


class UsageError(FleetviewError):
    """A name, a setting, a theme or a rule is wrong."""

    exit_code = 2


class UnknownNameError(UsageError):
    """Nothing has the name that was given."""


class NoCredentialError(FleetviewError):
    """No healthy credential can take the work."""

    exit_code = 3


class TimedOutError(FleetviewError):
    """The time allowed has run out."""

    exit_code = 124


class AllBusyError(TimedOutError):
    """No pane was free for a prompt, so nothing was sent."""


class UnreachableError(FleetviewError):
    """A host gives no answer."""


class OutdatedHostError(FleetviewError):
    """A host's release of fleetview does not have the call."""


class TmuxError(FleetviewError):
    """tmux is missing, has no server, did not answer in time, or refused a command."""


class LedgerError(FleetviewError):
    """The ledger is locked, full, corrupt or from a newer release."""


class NoNewsError(FleetviewError):
    """This process is short of file descriptors or memory, so its failed question says nothing about an agent."""


class UnreadableError(NoNewsError):
    """One file could not be read, as on a failing disk. That says nothing about its agent, and stops no other."""
