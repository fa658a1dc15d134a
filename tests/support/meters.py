"""Giving a simulated account a reading."""

import json
import time

from fleetview.demo.simulator.codex.rollout import USAGE_FILE


def cache_usage(folder, percent, age=0, resets_in=3600):
    """As Claude Code does in the folder of a login."""
    path = folder / ".claude.json"
    state = json.loads(path.read_text())
    limit = {"kind": "session", "percent": percent, "resets_at": int(time.time() + resets_in)}
    state["cachedUsageUtilization"] = {
        "fetchedAtMs": (time.time() - age) * 1000,
        "accountUuid": state["oauthAccount"]["accountUuid"],
        "utilization": {"limits": [limit]},
    }
    path.write_text(json.dumps(state))


def start_codex_at(sim, percent, name, account, user=None):
    """Its five-hour window is so full from its first answer on."""
    folder = sim.sign_in("codex", account, user or account)
    (folder / USAGE_FILE).write_text(json.dumps([percent, 17]))
    return sim.start("codex", name, account=account)


def five_hours(credentials):
    """The percentage of each credential that has one, from their JSON."""
    return {
        each["ref"]: meter["used_percent"]
        for each in credentials
        for meter in each["meters"]
        if meter["window"] == "5h"
    }
