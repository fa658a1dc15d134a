"""opencode's tokens, of either generation. It does not record how long a cache write is kept.

A cursor holds the time in epoch milliseconds `from` which messages are read, in a session and in its subagents'.
Messages change in place, so that time stays behind those that are unfinished.
"""

from math import inf

from msgspec.structs import replace

from fleetview.agents.base import Count, Cursor, Reach
from fleetview.agents.opencode.tables import SessionTable
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.usage import UNKNOWN_MODEL, Response, Usage

_OVERLAP = 2000  # milliseconds by which one session's message may be stored after a later one of another
_ABANDONED_AFTER = 6 * 3600_000  # a crash leaves a message unfinished for ever


def count_session(store: SessionTable, session_id: str, cursor: Cursor | None, reach: Reach) -> Count:
    start = (cursor or {}).get("from", int((reach.since or 0) * 1000))
    responses = []
    newest = start
    unfinished = []
    for member in store.family_of(session_id):
        waiting_since = None
        for created, data in store.data_since(member, start):
            message = JsonObject.parse(data)
            newest = max(newest, created)
            response = _response(message, created)
            if response.usage.tokens:
                waiting_since = None
                delegated_at = store.prompted_at(member, created) if member != session_id else None
                responses.append(replace(response, delegated_at=delegated_at))
            elif response.model != UNKNOWN_MODEL and message.text("role") != "user":
                waiting_since = None if "completed" in message.child("time") else created
        if waiting_since:
            unfinished.append(waiting_since)

    awaited = [created for created in unfinished if created > newest - _ABANDONED_AFTER]
    until = reach.until or inf
    reached = max(start, min(newest - _OVERLAP, until * 1000, *awaited))
    has_history = cursor is None and store.prompted_at(session_id, start - 1) is not None
    recorded = tuple(response for response in responses if response.asked_at <= until)
    return Count(recorded, {"from": int(reached)}, has_history=has_history)


def _response(message: JsonObject, created: int) -> Response:
    """A fork gives its copies new ids, and keeps their times and their counts."""
    counts = message.child("tokens")
    usage = Usage(
        input=counts.count("input"),
        output=counts.count("output") + counts.count("reasoning"),
        cache_read=counts.count("cache", "read"),
        cache_write=counts.count("cache", "write"),
    )
    model = message.text("modelID") or message.text("model", "id") or UNKNOWN_MODEL
    provider = message.text("providerID") or message.text("model", "providerID")
    return Response(f"{created}:{usage.counts}", created / 1000, model, usage, provider)
