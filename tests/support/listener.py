"""A port on loopback that hands each connection to a function."""

import contextlib
import selectors
import socket
import threading

LOOPBACK = "127.0.0.1"


class Listener:
    """Listens from the start, on a free port, which it keeps while it refuses."""

    def __init__(self, accepted):
        self._accepted = accepted
        self._socket = _bound(0)
        self.port = self._socket.getsockname()[1]
        self._thread = None
        self.listen()

    def listen(self):
        if self._thread:
            return
        self._socket.listen(128)
        self._stop, stopped = socket.socketpair()
        self._thread = threading.Thread(target=self._accept, args=(stopped,), daemon=True)
        self._thread.start()

    def refuse(self):
        self.close()
        self._socket = _bound(self.port)

    def close(self):
        if self._thread:
            self._stop.close()
            self._thread.join()
            self._thread = None
        self._socket.close()

    def _accept(self, stopped):
        with stopped, selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(stopped, selectors.EVENT_READ)
            while all(key.fileobj is not stopped for key, _ in selector.select()):
                with contextlib.suppress(ConnectionError):
                    self._accepted(self._socket.accept()[0])


def _bound(port):
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.bind((LOOPBACK, port))
    return bound
