"""What recovery may do by itself. Every switch is off unless the user turns it on."""

from typing import Annotated

from msgspec import Meta, Struct

Pause = Annotated[float, Meta(ge=0, le=1e7)]

LOGINS = "logins"
"""The pool of every login that the settings put in no other."""

OWN_CONTINUATION = 180.0
"""Seconds after a reset that are left to a CLI which says that it will continue by itself."""


class Recovery(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[recovery]` table of the settings."""

    resume: bool = False  # continue when a limit has reset
    retry: bool = False  # continue after an overload, a throttle or a dropped connection
    restart: bool = False  # restart an agent that died in a turn
    failover: bool = False  # move to a healthy account
    restore: bool = False  # bring lost workers back when the daemon starts after a reboot
    attempts: Annotated[int, Meta(ge=1, le=1000)] = 5  # for one piece of unfinished work
    margin: Pause = 60.0  # after a reset
    stagger: Pause = 8.0  # between workers on one account
    backoff: Pause = 30.0  # before the first retry; it doubles
    failover_after: Pause = 600.0  # a reset that is nearer than this is waited for
    prompt: Annotated[str, Meta(pattern=r"^\s*[^\s/!]")] = "Continue where you left off."

    @property
    def switches(self) -> tuple[str, ...]:
        """The names of those that are on."""
        return tuple(name for name in ("resume", "retry", "restart", "failover", "restore") if getattr(self, name))


class Destination(Struct, frozen=True):
    """A credential that a worker's conversation might go on under."""

    credential: str
    is_in_pool: bool = True  # that of the credential which the worker has now
    obstacle: str | None = None  # why it cannot, whatever its health
    objection: str | None = None  # why recovery passes it over, although an operator may choose it
