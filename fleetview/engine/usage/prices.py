"""Where prices come from: the settings, or else genai-prices, which is asked once for each model."""

import logging
import os
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

import msgspec
from msgspec import Struct

from fleetview.core.model.usage import Rates
from fleetview.core.usage.prices import PriceList, Tariff, chosen_tariff
from fleetview.engine.context import Context
from fleetview.settings.paths import prices_path

_LOOKUP_TIMEOUT = 30.0
_Tariffs = dict[str, tuple[Tariff, ...]]


class _Saved(Struct, frozen=True):
    edition: str
    tariffs: _Tariffs


def price_list(context: Context, models: Collection[tuple[str, str]], chosen: Mapping[str, Rates]) -> PriceList:
    """For these providers and models. The `chosen` prices win."""
    tariffs: dict[tuple[str, str], tuple[Tariff, ...]] = {}
    names = {}
    for provider, model in models:
        tariff = chosen_tariff(chosen, provider, model)
        if tariff:
            tariffs[provider, model] = (tariff,)
        else:
            names[provider, model] = f"{provider}/{model}" if provider else model
    if names:
        listed = _list_prices(prices_path()).of(set(names.values()), context)
        tariffs.update({model: listed[name] for model, name in names.items()})
    return PriceList(tariffs)


class _ListPrices:
    """Those that have been looked up, by this process or by an earlier one. Any thread may use it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._edition = edition()
        self._known: _Tariffs = {}
        self._lock = Lock()

    def of(self, names: set[str], context: Context) -> _Tariffs:
        with self._lock:
            if names - self._known.keys():
                self._known |= self._load()
            missing = names - self._known.keys()
            if missing:
                self._learn(missing, context)
            return self._known

    def _learn(self, names: set[str], context: Context) -> None:
        import subprocess  # each model comes here only once

        try:
            found = _look_up(names)
        except (OSError, subprocess.SubprocessError, msgspec.DecodeError) as error:
            logging.getLogger(__name__).warning("genai-prices failed: %s %s", error, getattr(error, "stderr", ""))
            context.warn("list prices could not be looked up in genai-prices, so some costs are missing")
            self._known |= dict.fromkeys(names, ())
            return
        self._known |= found
        if not context.read_only:
            self._save(self._load() | found)

    def _load(self) -> _Tariffs:
        with suppress(OSError, ValueError):
            saved = msgspec.json.decode(self._path.read_bytes(), type=_Saved)
            if saved.edition == self._edition:
                return saved.tariffs
        return {}

    def _save(self, tariffs: _Tariffs) -> None:
        """Where it cannot be written, each process looks them up again."""
        fresh = self._path.with_suffix(f".{os.getpid()}")
        with suppress(OSError):
            fresh.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            fresh.write_bytes(msgspec.json.encode(_Saved(self._edition, tariffs)))
            fresh.replace(self._path)


_list_prices = cache(_ListPrices)


def edition() -> str:
    """Differs once genai-prices or the look-up has been installed anew. To ask for a version would take 20 ms."""
    specs = [find_spec(module) for module in ("genai_prices", "fleetview.host.price_lookup")]
    return " ".join(str(Path(spec.origin).stat().st_mtime_ns) for spec in specs if spec and spec.origin)


def _look_up(names: set[str]) -> _Tariffs:
    import subprocess

    # With -P, no module in the working folder is imported.
    command = [sys.executable, "-P", "-m", "fleetview.host.price_lookup"]
    asked = msgspec.json.encode(sorted(names))
    result = subprocess.run(command, input=asked, capture_output=True, timeout=_LOOKUP_TIMEOUT, check=True)
    return msgspec.json.decode(result.stdout, type=_Tariffs)
