"""A ledger of each released format, as that release wrote it while it watched simulated agents.

Beside each file, `format-N.json` is what `turns --json` then printed, and `format-N.events.jsonl` its events.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).parent
ADDED_TO_PANE = {"background": None, "queued": [], "worker": None, "dialog": None, "overlaps": []}
UNCOUNTED = {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0, "cache_write_1h": 0, "cost": None}
ADDED_TO_TURN = {"worker": None, "continues": None, "usage": UNCOUNTED}


def restore(version, path, socket="SOCKET"):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / f"format-{version}.sqlite", path)
    with closing(sqlite3.connect(path)) as ledger, ledger:
        query = "SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns"
        for (table,) in ledger.execute(f"{query} WHERE columns.name = 'socket'").fetchall():
            ledger.execute(f"UPDATE {table} SET socket = ? WHERE socket = 'SOCKET'", (socket,))
    return path


def printed_turns(version):
    return json.loads((HERE / f"format-{version}.json").read_text())


def printed_events(version):
    """With the fields that have been added since, which are empty for what was stored before."""
    events = [json.loads(line) for line in (HERE / f"format-{version}.events.jsonl").read_text().splitlines()]
    for event in events:
        event.setdefault("host", "local")
        if event.get("pane"):
            event["pane"] = ADDED_TO_PANE | event["pane"]
        holder = event.get("pane") or event
        if holder.get("turn"):
            holder["turn"] = _on_this_host(ADDED_TO_TURN | holder["turn"], "id")
        for kind in ("pane", "worker", "order"):
            if event.get(kind):
                event[kind] = _on_this_host(event[kind], "id")
        if event.get("credential"):
            event["credential"] = {"account": None, "meters": []} | _on_this_host(event["credential"], "name")
    return events


def _on_this_host(printed, name_field):
    return {"host": "local", "ref": printed[name_field]} | printed


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as ledger, ledger:
        return ledger.execute(statement, values).fetchall()


def dump(path):
    with closing(sqlite3.connect(path)) as ledger:
        return list(ledger.iterdump())
