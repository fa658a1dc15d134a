"""`serve --stdio`: this machine as a host, for the one client at the other end of standard input and output."""

import os
import threading
from contextlib import closing, suppress
from importlib.metadata import version

from msgspec.structs import replace

from fleetview.core.model.errors import UsageError
from fleetview.engine.hosts import journal
from fleetview.engine.hosts.answering import Answerer
from fleetview.engine.hosts.local_host import LocalHost
from fleetview.engine.hosts.pusher import Pusher
from fleetview.engine.hosts.wire.messages import (
    GREETING,
    Call,
    Cancel,
    Follow,
    FromClient,
    Hello,
    Notice,
    Open,
    Subscribe,
    from_client,
    to_bytes,
)
from fleetview.engine.hosts.wire.methods import METHODS
from fleetview.engine.options import FleetOptions
from fleetview.host.channel import Channel, ChannelError, NonsenseError
from fleetview.host.clock import Clock
from fleetview.settings.rules import Rules

_MOST_FOLLOWS = 8
_CLOSING_TIMEOUT = 5.0


def serve(options: FleetOptions) -> None:
    if os.isatty(0) or os.isatty(1):
        raise UsageError("`serve --stdio` is for another fleetview to run, and takes no terminal")
    Rules().check()
    channel = _take_standard_streams()
    channel.start_sending(GREETING)
    channel.send(to_bytes(Hello(version("fleetview"), tuple(METHODS), options.read_only)))
    with suppress(ChannelError):
        opening = _receive(channel)
        if not isinstance(opening, Open):
            raise NonsenseError("it did not open the link")
        options = replace(
            options,
            read_only=options.read_only or opening.read_only,
            warn=lambda text: channel.send(to_bytes(Notice(text))),
        )
        with closing(_Session(options, channel)) as session:
            while True:
                session.take(_receive(channel))


def _take_standard_streams() -> Channel:
    """Nothing that this process prints or starts can then disturb the link, or keep it open."""
    channel = Channel(os.dup(0), os.dup(1))
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.close(nowhere)
    return channel


def _receive(channel: Channel) -> FromClient:
    while True:
        line = channel.receive()
        message = from_client(line) if line else None
        if message:
            return message


class _Session:
    """Never blocks, so that one slow call delays no other."""

    def __init__(self, options: FleetOptions, channel: Channel) -> None:
        self._options = options
        self._channel = channel
        self._host = LocalHost(options, options.scope.every_server)
        self._answerer = Answerer(self._host, options, channel, after_action=self._look_again)
        self._pushers: dict[int, Pusher] = {}
        self._is_exchanging = False
        if not options.read_only:
            threading.Thread(target=journal.prune, args=(Clock().now(),), daemon=True).start()

    def take(self, message: FromClient) -> None:
        if isinstance(message, Call):
            self._answerer.begin(message)
        elif isinstance(message, Follow):
            self._follow(message)
        elif isinstance(message, Subscribe) and message.id in self._pushers:
            self._pushers[message.id].subscribe(dict(message.subscriptions))
        elif isinstance(message, Cancel) and message.id in self._pushers:
            self._pushers.pop(message.id).stop()
        elif isinstance(message, Cancel):
            self._answerer.give_up(message.id)

    def close(self) -> None:
        self._channel.close()
        for pusher in self._pushers.values():
            pusher.stop()
        self._answerer.finish()
        for pusher in self._pushers.values():
            pusher.join(_CLOSING_TIMEOUT)
        self._host.close()

    def _follow(self, request: Follow) -> None:
        if len(self._pushers) >= _MOST_FOLLOWS or request.id in self._pushers:
            raise NonsenseError("it follows too much")
        self._pushers[request.id] = Pusher(self._host, self._options, self._channel, request)
        self._pushers[request.id].start()
        if not self._is_exchanging:
            self._is_exchanging = True
            self._host.sharing.keep_exchanging([])

    def _look_again(self) -> None:
        for pusher in list(self._pushers.values()):
            pusher.look_again()
