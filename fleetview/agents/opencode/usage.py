"""opencode's tokens, of either generation. It does not record how long a cache write is kept.

A cursor holds the time in epoch milliseconds `from` which messages are read, in a session and in its subagents'.
Messages change in place, so that time stays behind those that are unfinished.
"""

from bisect import bisect_right
from functools import cache
from math import inf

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
    unfinished = {}
    unread = inf  # the time of the first message that the budget has left out
    prompt_times = cache(lambda member: store.prompt_times(member, start))
    for member in store.family_of(session_id):
        budget = reach.budget or inf
        for created, data in store.data_since(member, start):
            if budget <= 0 and created > start:
                unread = min(unread, created)
                break
            budget -= len(data or "")
            message = JsonObject.parse(data)
            usage = _usage_of(message)
            newest = max(newest, created)
            if _is_unfinished(message):
                unfinished[member] = created
            elif usage.tokens:
                unfinished.pop(member, None)  # the session has gone beyond it
            if usage.tokens and message.text("status") != "running":
                delegated_at = _last_up_to(prompt_times(member), created / 1000) if member != session_id else None
                provider, model = _model_of(message) or _model_before(store, member, created)
                # A fork gives its copies new ids, and keeps their times and their counts.
                response_id = f"{created}:{usage.counts}"
                responses.append(Response(response_id, created / 1000, model, usage, provider, delegated_at))

    awaited = [created for created in unfinished.values() if created > newest - _ABANDONED_AFTER]
    until = reach.until or inf
    more = unread < inf
    reached = unread if more else max(start, min(newest - _OVERLAP, until * 1000, *awaited))
    has_history = cursor is None and store.prompted_at(session_id, start - 1) is not None
    recorded = tuple(response for response in responses if response.asked_at <= until)
    return Count(recorded, {"from": int(reached)}, more, has_history)


def _last_up_to(times: list[float], at: float) -> float | None:
    count = bisect_right(times, at)
    return times[count - 1] if count else None


def _usage_of(message: JsonObject) -> Usage:
    counts = message.child("tokens")
    return Usage(
        input=counts.count("input"),
        output=counts.count("output") + counts.count("reasoning"),
        cache_read=counts.count("cache", "read"),
        cache_write=counts.count("cache", "write"),
    )


def _is_unfinished(message: JsonObject) -> bool:
    """A compaction of opencode 2's has a status, and a response has a model and then the time of its end."""
    if "status" in message:
        return message.text("status") == "running"
    is_response = message.text("role") == "assistant" or ("content" in message and "model" in message)
    return is_response and "completed" not in message.child("time")


def _model_of(message: JsonObject) -> tuple[str, str] | None:
    """Its provider, and its name."""
    model = message.text("modelID") or message.text("model", "id")
    return (message.text("providerID") or message.text("model", "providerID"), model) if model else None


def _model_before(store: SessionTable, session_id: str, created: int) -> tuple[str, str]:
    """A compaction may name none."""
    earlier = (_model_of(JsonObject.parse(data)) for data in store.data_before(session_id, created))
    return next(filter(None, earlier), ("", UNKNOWN_MODEL))
