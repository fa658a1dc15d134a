"""A TCP proxy on loopback that plays a bad network. "Up" is towards the server, and "down" is towards the client."""

import contextlib
import queue
import socket
import threading
import time

from tests.support.listener import LOOPBACK, Listener

_CHUNK = 65536


class Direction:
    """What applies to one direction of every connection."""

    def __init__(self):
        self.delay = 0.0
        self.stalled = False
        self.bytes = 0


class Proxy:
    """Forwards its `port` to another port on loopback. `up.bytes` and `down.bytes` count what it has delivered."""

    def __init__(self, target_port):
        self.target_port = target_port
        self.up = Direction()
        self.down = Direction()
        self.connections = 0
        self._changed = threading.Condition()
        self._links = set()
        self._listener = Listener(self._accepted)
        self.port = self._listener.port

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def open_connections(self):
        return len(self._links)

    def delay(self, seconds, direction=None):
        """Hold each byte this long, however many are on their way. In both directions, a round trip takes double."""
        for chosen in self._chosen(direction):
            chosen.delay = seconds

    def stall(self, direction=None):
        """Deliver nothing, not even the end of a connection, until `resume`. New connections open, and stall too."""
        for chosen in self._chosen(direction):
            chosen.stalled = True

    def resume(self):
        """End a stall, with nothing lost, and accept connections again."""
        with self._changed:
            self.up.stalled = False
            self.down.stalled = False
            self._changed.notify_all()
        self._listener.listen()

    def cut(self):
        """Close every open connection, and drop what was on its way."""
        with self._changed:
            for link in list(self._links):
                self._end(link)

    def refuse(self):
        """Refuse new connections until `resume`. Open ones go on."""
        self._listener.refuse()

    def close(self):
        self._listener.close()
        self.cut()

    def _chosen(self, direction):
        return {None: [self.up, self.down], "up": [self.up], "down": [self.down]}[direction]

    def _accepted(self, client):
        self.connections += 1
        try:
            server = socket.create_connection((LOOPBACK, self.target_port))
        except OSError:
            client.close()
            return
        link = (client, server)
        for end in link:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._changed:
            self._links.add(link)
        _start(self._serve, link)

    def _serve(self, link):
        client, server = link
        threads = []
        for source, sink, direction in ((client, server, self.up), (server, client, self.down)):
            chunks = queue.SimpleQueue()
            threads.append(_start(self._receive, link, source, direction, chunks))
            threads.append(_start(self._deliver, link, sink, direction, chunks))
        for thread in threads:
            thread.join()
        self._end(link)
        client.close()
        server.close()

    def _receive(self, link, source, direction, chunks):
        # Reading stops during a stall, so that a sender's buffers fill up as they would on a dead link.
        with contextlib.suppress(OSError):
            while self._wait_to_flow(link, direction) and (data := source.recv(_CHUNK)):
                chunks.put((time.monotonic() + direction.delay, data))
        chunks.put((time.monotonic() + direction.delay, b""))

    def _deliver(self, link, sink, direction, chunks):
        with contextlib.suppress(OSError):
            while True:
                due, data = chunks.get()
                time.sleep(max(0.0, due - time.monotonic()))
                if not self._wait_to_flow(link, direction):
                    return
                if not data:
                    sink.shutdown(socket.SHUT_WR)
                    return
                with self._changed:
                    direction.bytes += len(data)
                sink.sendall(data)

    def _wait_to_flow(self, link, direction):
        """False if the link has ended."""
        with self._changed:
            self._changed.wait_for(lambda: link not in self._links or not direction.stalled)
            return link in self._links

    def _end(self, link):
        with self._changed:
            self._links.discard(link)
            self._changed.notify_all()
        for end in link:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def _start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
