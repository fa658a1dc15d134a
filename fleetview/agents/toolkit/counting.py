"""One count of the tokens in a JSON Lines transcript and in its subagents' files.

A cursor holds the place that was reached in the `main` file, and those in the files of the latest `subagents`. Any
other subagent's file is passed over unless it has been written since `floor`. A place holds an `offset`, the `mark` (a
checksum) of the bytes before it, and the counter's `memory`.

To lose a place costs only time, because the ledger charges a response once however often it is read.
"""

import logging
from math import inf

from fleetview.agents.base import Count, Cursor, Reach
from fleetview.agents.toolkit.counter import Counter
from fleetview.agents.toolkit.damage import split_glued
from fleetview.agents.toolkit.decoder import Decoder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.jsonl_reader import LONGEST_TURN
from fleetview.agents.toolkit.listings import last_written
from fleetview.core.model.usage import Response
from fleetview.host.tail import Line, Tail, open_tail

_QUIET_SUBAGENTS_KEPT = 6
_QUIET_AFTER = 600.0  # seconds by which another subagent has written later
_COARSENESS = 2.0  # of a file's time


class CountingPass:
    """Use it once."""

    def __init__(self, counter: type[Counter], decoder: type[Decoder], reach: Reach) -> None:
        self._counter = counter
        self._decoder = decoder
        self._reach = reach
        self._budget = reach.budget or inf
        self._responses: list[Response] = []
        self._named_files: list[str] = []
        self._has_history = False

    def count(self, path: str, cursor: Cursor | None) -> Count:
        if not cursor:
            since = self._reach.since
            cursor = {"floor": since - _COARSENESS if since else 0}
        main = self._count_file(path, cursor.get("main"), is_subagent=False)
        places = self._count_subagents(path, cursor)
        reached = {"main": main, "subagents": places, "floor": cursor["floor"]}
        more = self._budget <= 0
        if not more and self._reach.until is None:
            _forget_quiet_subagents(reached)
        return Count(tuple(self._responses), reached, more, self._has_history)

    def _count_subagents(self, path: str, cursor: Cursor) -> dict[str, Cursor | None]:
        places: dict[str, Cursor | None] = dict(cursor.get("subagents", {}))
        files = [*places, *self._named_files]
        for file in map(str, self._counter.subagent_files(path)):
            if (last_written(file) or 0) > cursor["floor"]:
                files.append(file)
        counted = {path}
        # The list grows while it is walked, because a subagent may name subagents of its own.
        for file in files:
            if file not in counted:
                counted.add(file)
                self._named_files = []
                places[file] = self._count_file(file, places.get(file), is_subagent=True)
                files += self._named_files
        return places

    def _count_file(self, path: str, place: Cursor | None, is_subagent: bool) -> Cursor | None:
        if self._budget <= 0:
            return place
        try:
            with open_tail(path) as tail:
                if place and (place["offset"] > tail.size or place["mark"] != tail.mark(place["offset"])):
                    place = {"offset": 0}  # the file has been rewritten
                place = place or {"offset": 0 if is_subagent else self._first_offset(tail)}
                counter = self._counter(path, dict(place.get("memory", {})), is_subagent)
                offset = self._count_lines(tail, place["offset"], counter)
                self._named_files += counter.named_files
                return {"offset": offset, "mark": tail.mark(offset), "memory": counter.memory}
        except FileNotFoundError:
            return place
        except OSError as error:
            logging.getLogger(__name__).warning("the tokens in %s were not counted: %s", path, error.strerror)
            return place

    def _first_offset(self, tail: Tail) -> int:
        """Where the turn begins that was under way at `since`. A long history is thus left for a quieter time."""
        since = self._reach.since
        if since is None:
            return 0
        openings = self._decoder.openings(tail.lines_before(tail.size, LONGEST_TURN))
        for offset in openings:
            began_at = JsonObject.parse(next(tail.lines_from(offset)).data).time("timestamp")
            if (began_at or 0) <= since:
                self._has_history = next(openings, None) is not None
                return offset if self._has_history else 0
        return 0

    def _count_lines(self, tail: Tail, offset: int, counter: Counter) -> int:
        """Returns the offset that it has reached."""
        read_to = None if counter.is_subagent else self._reach.read_to
        end = read_to.get("offset", 0) if read_to is not None else inf
        until = self._reach.until or inf
        for line in tail.lines_from(offset):
            is_ahead = line.start >= end or (counter.memory.get("delegated_at") or 0) > until
            if is_ahead or self._budget <= 0 or not self._take(line, counter):
                break
            self._budget -= line.end - offset
            offset = line.end
        return offset

    def _take(self, line: Line, counter: Counter) -> bool:
        """False if the line is still being written."""
        if line.data is None or (line.ended and not counter.wants(line.data)):
            return True
        rows = [JsonObject.parse(line.data)]
        if not rows[0]:
            if not line.ended:
                return False
            _, glued = split_glued(line.data, self._decoder.row_keys)
            rows = [row for _, row in glued]
        for row in rows:
            self._responses += [response for response in counter.responses(row) if response.usage.tokens]
        return True


def _forget_quiet_subagents(cursor: Cursor) -> None:
    """A cursor is stored with every step, so it must stay small."""
    places = cursor["subagents"]
    if len(places) <= _QUIET_SUBAGENTS_KEPT:
        return
    written = sorted((last_written(file) or 0, file) for file in places)
    quiet_before = written[-1][0] - _QUIET_AFTER
    for at, file in written[:-_QUIET_SUBAGENTS_KEPT]:
        if at < quiet_before:
            del places[file]
            cursor["floor"] = max(cursor["floor"], at)
