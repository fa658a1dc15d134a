"""The first rows of a JSON Lines file, which say whose it is."""

from itertools import islice

from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.tail import open_tail


def first_rows(path: str, count: int) -> list[JsonObject]:
    """Up to `count` rows from the top of a file. The list is empty if the file cannot be read."""
    try:
        with open_tail(path) as tail:
            return [JsonObject.parse(line.data) for line in islice(tail.lines_from(0), count)]
    except OSError:
        return []


def header_of(path: str) -> JsonObject:
    rows = first_rows(path, 1)
    return rows[0] if rows else JsonObject()


class HeaderCache:
    """Some text fields from the headers of files. A header is written once, so it is read once."""

    def __init__(self, *field_names: str) -> None:
        self._field_names = field_names
        self._headers: LruCache[str, JsonObject] = LruCache()

    def of(self, path: str) -> JsonObject:
        known = self._headers.get(path)
        if known:
            return known
        header = header_of(path)
        if not header:
            return header  # it may be written later
        wanted = JsonObject({name: header.text(name) for name in self._field_names})
        return self._headers.put(path, wanted)
