"""One run of a host's command, from its greeting until it is lost. Nothing of it reaches a later one."""

import threading
from collections.abc import Callable
from itertools import count
from typing import Any

from fleetview.core.model.errors import UnreachableError
from fleetview.engine.hosts.wire.messages import (
    GREETING,
    FromClient,
    FromHost,
    Hello,
    Notice,
    Open,
    Part,
    Push,
    Reply,
    from_host,
    to_bytes,
)
from fleetview.host.channel import Channel, NonsenseError, Throttle

_GREETING_TIMEOUT = 20.0
_LONGEST_LIST = 1 << 30  # in bytes


class LinkLostError(UnreachableError):
    """A request was sent, and no reply came."""


class Pending:
    """A call that awaits its reply."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self.size = 0
        self.reply: Reply | None = None  # it stays None if the connection is lost
        self.is_over = threading.Event()


class Connection:
    """One thread opens it and runs it. Any thread may send."""

    def __init__(self, channel: Channel, read_only: bool, warn: Callable[[str], object]) -> None:
        """It waits for the greeting, and may raise a `ChannelError`."""
        self._channel = channel
        self._warn = warn
        self._ids = count(1)
        self._pending: dict[int, Pending] = {}
        self._followers: dict[int, Callable[[Push], None]] = {}
        self._lock = threading.Lock()
        self.is_lost = False

        # Nothing is sent earlier, because a login script may read its input.
        channel.skip_to(GREETING, _GREETING_TIMEOUT)
        channel.start_sending()
        self.send(Open(read_only))
        hello = from_host(channel.receive() or channel.receive())
        if not isinstance(hello, Hello):
            raise NonsenseError("it did not say which release it is")
        self.hello = hello

    @property
    def heard_at(self) -> float:
        return self._channel.heard_at

    def send(self, message: FromClient) -> None:
        self._channel.send(to_bytes(message))

    def expect_reply(self) -> tuple[int, Pending]:
        """The id for a call, and where its reply will be."""
        pending = Pending()
        with self._lock:
            call_id = next(self._ids)
            if self.is_lost:
                pending.is_over.set()
            else:
                self._pending[call_id] = pending
        return call_id, pending

    def expect_pushes(self, take: Callable[[Push], None]) -> int:
        with self._lock:
            follow_id = next(self._ids)
            self._followers[follow_id] = take
        return follow_id

    def forget(self, message_id: int) -> None:
        """Whatever still comes for it is dropped."""
        with self._lock:
            self._pending.pop(message_id, None)
            self._followers.pop(message_id, None)

    def run(self) -> None:
        """It ends only with a `ChannelError`."""
        throttle = Throttle()
        while True:
            line = self._channel.receive()
            message = from_host(line) if line else None
            is_awaited = self._take(message, len(line))
            # A command that asks for a long list has nothing else to do.
            if self._followers or not is_awaited:
                throttle.pause()

    def fail_calls(self) -> None:
        with self._lock:
            self.is_lost = True
            for pending in self._pending.values():
                pending.is_over.set()

    def _take(self, message: FromHost | None, size: int) -> bool:
        """Whether a call was waiting for it."""
        if isinstance(message, Notice):
            self._warn(message.text)
        elif isinstance(message, Push) and (take := self._followers.get(message.id)):
            take(message)
        elif isinstance(message, Part | Reply) and (pending := self._pending.get(message.id)):
            _add_to(pending, message, size)
            return True
        return False


def _add_to(pending: Pending, message: Part | Reply, size: int) -> None:
    if isinstance(message, Reply):
        pending.reply = message
        pending.is_over.set()
        return
    pending.size += size
    if pending.size > _LONGEST_LIST:
        raise NonsenseError(f"it has sent a list of more than {_LONGEST_LIST >> 20} MB")
    pending.items += message.items
