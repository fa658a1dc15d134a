"""The JSON of format 1, in the shapes of format 2. Once that is released, this file never changes.

A function here raises `KeyError`, `TypeError` or `AttributeError` for a damaged row.
"""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
NumberOf = Callable[[str], int]
"""Stores one of a turn's texts, and gives its number."""

_RESET_REASON = "the limit has reset; it needs a prompt to go on"


def _renamed(old: Json, **new_names: str) -> Json:
    return {new_names.get(key, key): value for key, value in old.items()}


def _only(old: Json, *keys: str) -> Json:
    return {key: old[key] for key in keys if key in old}


def _without(old: Json, *keys: str) -> Json:
    return {key: value for key, value in old.items() if key not in keys}


def _with_numbers(old: Json, number_of: NumberOf, *keys: str) -> Json:
    new = dict(old)
    for key in keys:
        if new.get(key):
            new[key] = number_of(new[key])
    return new


def turn(old: Json, number_of: NumberOf) -> Json:
    new = _renamed(old, order="forced_by", work="progress")
    new = _with_numbers(new, number_of, "prompt", "answer", "late_answer", "partial", "error")
    if new.get("fault"):
        new["fault"] = _with_numbers(new["fault"], number_of, "text")
    children = new.get("subagents", [])
    new["subagents"] = [_with_numbers(child, number_of, "answer", "partial", "error") for child in children]

    progress = new.get("progress", {})
    progress = _renamed(progress, spoken="all_text", called="last_step_called_tool", scraped="from_screen")
    if progress.get("stop"):
        progress["stop"] = _renamed(progress["stop"], firm="final")
    # Each field of a turn's progress has nothing, zero or false as its default.
    new["progress"] = {key: value for key, value in progress.items() if value}
    return {key: value for key, value in new.items() if value not in (None, [], {})}


def pane(old: Json) -> Json:
    new = _without(old, "turn", "acknowledged", "incident")
    if old.get("reason") == _RESET_REASON:
        new["occasion"] = "reset"
    return new


def event(old: Json, number_of: NumberOf | None) -> Json:
    """Without its turn. `number_of` is that turn's, if it has one."""
    new = _only(old, "credential", "by", "reason", "historic")
    if old.get("pane"):
        new["pane"] = _without(pane(old["pane"]), "evidence", "recent")
        if number_of:
            new["pane"] = _with_numbers(new["pane"], number_of, "reason")
    return {key: value for key, value in new.items() if value is not None}


def checkpoint(old: Json) -> Json:
    run = _only(old, "process", "declared", "recognised", "headless", "died_at", "exit_status", "zone", "cwd")
    run |= {key: old[key] for key in ("server", "pane", "pane_pid", "agent", "first_seen")}
    run |= _renamed(
        _only(old, "owed_from", "provisional", "retired"),
        owed_from="record_since",
        provisional="may_be_wrapper",
        retired="left_pane",
    )
    position = _renamed(
        _only(old, "binding", "is_bound", "why_unbound", "cursor", "tally", "runner", "replays"),
        binding="ref",
        tally="stats",
        runner="daemon",
        replays="is_resumed",
    )
    history = _renamed(
        old.get("memory", {}),
        looked="has_looked",
        progress="checksum",
        rest_since="idle_since",
        at_work="work_has_turn",
        notice="error",
    )
    if history.get("error"):
        history["error"] = _renamed(history["error"], dismissed="stale_reason")
    pointers = _renamed(old.get("place", {}), inherited="predates_process")
    rest = _only(old, "model", "provider", "credentials", "prompted_at")
    return {"run": run, "position": position, "pointers": pointers, "history": history, **rest}


def credential(old: Json) -> Json:
    return _renamed(old, keys="account_keys", good="last_success", placed="launched")


def lease(old: Json) -> Json:
    """Its holder is of the release before, and can no longer write, so the lease is free."""
    return _only(old, "passed", "passed_at", "no_server")
