"""Messages over a pair of pipes, compressed, with a heartbeat and with limits on what the other end may send.

Each direction is one zlib stream of lines. An empty line is a heartbeat.
"""

import os
import select
import threading
import time
import zlib
from collections import deque
from contextlib import suppress

HEARTBEAT = 2.0
SILENCE = 10.0
"""Seconds with no byte after which the other end counts as gone."""

LARGEST_MESSAGE = 32 << 20

_CHUNK = 1 << 16
_LONGEST_PREAMBLE = 1 << 20
_LONGEST_POLL = 1.0  # a poll's own timeout stands still while the machine sleeps


class ChannelError(Exception):
    """The channel cannot be used any more. The message says why, with the other end as its subject."""


class ClosedError(ChannelError):
    """One end has closed it."""


class NonsenseError(ChannelError):
    """The other end has broken the protocol."""


class Channel:
    """One thread receives. Any thread may send, and none is ever kept waiting. It owns both descriptors."""

    def __init__(self, reading: int, writing: int) -> None:
        self._reading = reading
        self._writing = writing
        self._inflater = zlib.decompressobj()
        self._compressed = b""
        self._received = bytearray()
        self._searched = 0  # so much of `_received` has no end of line
        self._outbox: deque[bytes] = deque()
        self._changed = threading.Condition()
        self._is_closed = False
        self._writer = threading.Thread(target=self._write_until_closed, name="channel", daemon=True)
        self._heard_at = _clocks()

    @property
    def heard_at(self) -> float:
        """When the last bytes came, by the wall clock."""
        return self._heard_at[1]

    def start_sending(self, preamble: bytes = b"") -> None:
        """The preamble is not compressed."""
        if preamble:
            with suppress(OSError):
                os.write(self._writing, preamble)
        self._writer.start()

    def send(self, message: bytes) -> None:
        """It may hold no line feed. After the channel has failed it is dropped."""
        with self._changed:
            if not self._is_closed:
                self._outbox.append(message)
                self._changed.notify_all()

    def wait_until_sent(self, at_most: float | None = None) -> None:
        """For a sender that would rather send later news than pile up earlier news."""
        with self._changed:
            self._changed.wait_for(lambda: not self._outbox or self._is_closed, at_most)

    def close(self) -> None:
        """From any thread. The receiving thread must then call `release`."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def release(self) -> None:
        self.close()
        os.close(self._reading)
        if self._writer.ident is None:
            os.close(self._writing)

    def skip_to(self, preamble: bytes, timeout: float) -> None:
        """Whatever a login script prints comes first."""
        seen = b""
        deadline = time.monotonic() + timeout
        while preamble not in seen:
            if len(seen) > _LONGEST_PREAMBLE:
                raise NonsenseError("it has printed a megabyte, and no greeting")
            if time.monotonic() > deadline:
                raise ChannelError(f"it has not answered within {timeout:g} s")
            seen += self._read(silence=timeout)
        self._compressed = seen.partition(preamble)[2]

    def receive(self) -> bytes:
        """The next message, or for a heartbeat an empty one."""
        while (end := self._received.find(b"\n", self._searched)) < 0:
            self._searched = len(self._received)
            if self._searched > LARGEST_MESSAGE:
                raise NonsenseError(f"it has sent a message of more than {LARGEST_MESSAGE >> 20} MB")
            self._inflate_more()
        message = bytes(self._received[:end])
        del self._received[: end + 1]
        self._searched = 0
        return message

    def _inflate_more(self) -> None:
        try:
            inflated = self._inflater.decompress(self._compressed, _CHUNK)
        except zlib.error as error:
            raise NonsenseError("it has sent something that is not fleetview's protocol") from error
        if self._inflater.eof:
            raise NonsenseError("it has ended its stream")
        self._received += inflated
        self._compressed = self._inflater.unconsumed_tail
        if not inflated:
            self._compressed += self._read(SILENCE)

    def _read(self, silence: float) -> bytes:
        """Bytes that come after too long a silence are refused too. They may be orders that were given up long ago."""
        waiting = select.poll()
        waiting.register(self._reading, select.POLLIN)
        while True:
            is_readable = bool(waiting.poll(_LONGEST_POLL * 1000))
            if self._is_closed and not is_readable:
                raise ClosedError("the link is closed")
            if self._silent_for() > silence:
                raise ChannelError(f"it has not answered for {silence:g} s")
            if is_readable:
                break
        try:
            data = os.read(self._reading, _CHUNK)
        except OSError as error:
            raise ClosedError(f"the link has failed: {error.strerror}") from error
        if not data:
            raise ClosedError("the link is closed")
        self._heard_at = _clocks()
        return data

    def _silent_for(self) -> float:
        return max(now - then for now, then in zip(_clocks(), self._heard_at, strict=True))

    def _write_until_closed(self) -> None:
        deflater = zlib.compressobj()
        with suppress(OSError), os.fdopen(self._writing, "wb") as stream:
            while (message := self._next_to_send()) is not None:
                stream.write(deflater.compress(message + b"\n") + deflater.flush(zlib.Z_SYNC_FLUSH))
                stream.flush()
                self._mark_sent(message)
        self.close()

    def _next_to_send(self) -> bytes | None:
        with self._changed:
            self._changed.wait_for(lambda: self._outbox or self._is_closed, HEARTBEAT)
            if self._is_closed:
                return None
            return self._outbox[0] if self._outbox else b""

    def _mark_sent(self, message: bytes) -> None:
        with self._changed:
            if message:
                self._outbox.popleft()
                self._changed.notify_all()


def _clocks() -> tuple[float, float]:
    """The monotonic one stands still while the machine sleeps, and the other can be set back."""
    return time.monotonic(), time.time()


class Throttle:
    """Keeps the calling thread to a share of one core, so that a flood from one host leaves time for the others."""

    _SHARE = 0.2
    _BURST = 1.0  # seconds of processor time that it may use at once

    def __init__(self) -> None:
        self._allowance = self._BURST
        self._used = time.thread_time()
        self._at = time.monotonic()

    def pause(self) -> None:
        used = time.thread_time()
        now = time.monotonic()
        earned = (now - self._at) * self._SHARE
        self._allowance = min(self._BURST, self._allowance + earned - (used - self._used))
        self._used = used
        self._at = now
        if self._allowance < 0:
            time.sleep(min(-self._allowance / self._SHARE, SILENCE / 2))
