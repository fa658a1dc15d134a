"""How much of each allowance a Claude account has used, in the two forms that Claude Code has for it."""

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.credentials.meters import new_meter
from fleetview.core.model.values import Meter

_LENGTHS_BY_KIND = {"session": "5h", "weekly_all": "7d", "weekly_scoped": "7d"}
# The length and the model of each window that has a key of its own.
_NAMED_WINDOWS = {
    "five_hour": ("5h", ""),
    "seven_day": ("7d", ""),
    "seven_day_opus": ("7d", "Opus"),
    "seven_day_sonnet": ("7d", "Sonnet"),
}


def cached_meters(state: JsonObject) -> tuple[Meter, ...]:
    """From `.claude.json`. The cache can outlast a change of login, so it counts only if it names the present user."""
    cache = state.child("cachedUsageUtilization")
    user = cache.text("accountUuid")
    fetched_at = cache.time("fetchedAtMs")
    if not fetched_at or not user or user != state.text("oauthAccount", "accountUuid"):
        return ()
    usage = cache.child("utilization")
    named = _named_meters(usage, "utilization", fetched_at)
    listed = [_listed_meter(limit, fetched_at) for limit in usage.children("limits")]
    by_window = {meter.window: meter for meter in (*named, *listed) if meter}
    return tuple(by_window.values())


def status_line_meters(status: JsonObject, as_of: float) -> tuple[Meter, ...]:
    """From a status line's input, which does not say how old they are."""
    return _named_meters(status.child("rate_limits"), "used_percentage", as_of)


def _named_meters(windows: JsonObject, percent_key: str, as_of: float) -> tuple[Meter, ...]:
    meters = []
    for key, (length, model) in _NAMED_WINDOWS.items():
        used_percent = windows.number(key, percent_key)
        if used_percent is not None:
            meters.append(new_meter(length, used_percent, windows.time(key, "resets_at"), as_of, model))
    return tuple(meters)


def _listed_meter(limit: JsonObject, as_of: float) -> Meter | None:
    """None for a kind that is unknown here, and for one whose scope is no model, such as another product."""
    length = _LENGTHS_BY_KIND.get(limit.text("kind"))
    used_percent = limit.number("percent")
    model = limit.text("scope", "model", "display_name") or limit.text("scope", "model", "id")
    if length is None or used_percent is None or (limit.text("kind") == "weekly_scoped" and not model):
        return None
    return new_meter(length, used_percent, limit.time("resets_at"), as_of, model)
