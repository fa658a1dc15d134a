import json

from msgspec import to_builtins

from fleetview.core.model.records import SubagentUpdate

ODD_VALUES = [None, True, -1, 1e308, 10**30, float("nan"), "", "\ud800", "a\0b", "../..", "x" * 300, "0001-01-01T00:00"]
ODD_VALUES += [[], {}, [None], [[{}]], [{"type": "text", "text": 1}], {"type": {}}]


def mutated(value, chance):
    if chance.random() < 0.06:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: mutated(item, chance) for key, item in value.items() if chance.random() < 0.97}
    if isinstance(value, list):
        return [mutated(item, chance) for item in value]
    return value


def assert_well_formed(agent, binding, records):
    """Whatever was in the file, records can be stored as JSON and printed, and their subagents looked up."""
    news = list(agent.follow_up(binding, [record.subagent for record in records if isinstance(record, SubagentUpdate)]))
    for record in (*records, *news):
        assert json.dumps(to_builtins(record), ensure_ascii=False, allow_nan=False).encode()
        assert record.at is None or isinstance(record.at, float)
