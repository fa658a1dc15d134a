"""Naming a credential, in the same way for every agent."""

import os
from pathlib import Path

from fleetview.agents.base import Account, Fingerprint
from fleetview.host.processes import Process


def folder_of(process: Process, variable: str, default: str) -> Path | None:
    """The folder that a variable of the agent's names, or else `default` under the agent's home."""
    named = process.environment.get(variable, "")
    if named and not named.startswith("~"):
        return Path(process.cwd, named)
    return process.home and process.home / (named[1:].lstrip("/") if named else default)


def folder_account(
    agent: str, folder: Path, provider: str | None = None, identity: str | None = None, name: str | None = None
) -> Account:
    """A stored login. `name` replaces the folder's own where that is the same for every account."""
    real = os.path.realpath(folder)
    short = (folder.name if name is None else name).lstrip(".")
    label = short if agent in short.lower() else _joined("-", agent, short)
    key = _joined(":", agent, "folder", real, provider)
    return Account(key, _joined("-", label, provider), folder=real, provider=provider, identity=identity)


def key_account(agent: str, secret: str, fingerprint: Fingerprint, provider: str | None = None) -> Account:
    digest = fingerprint(secret)
    return Account(f"{agent}:key:{digest}", f"{agent}-key-{digest[:4]}", fingerprint=digest, provider=provider)


def key_in(process: Process, *variables: str) -> str | None:
    return next(filter(None, map(process.environment.get, variables)), None)


def provider_key(process: Process, provider: str) -> str | None:
    """The key for a provider, from the variables that the CLIs with many providers agree on."""
    prefix = provider.upper().replace("-", "_")
    others = ("GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY") if provider == "google" else ()
    return key_in(process, f"{prefix}_OAUTH_TOKEN", f"{prefix}_API_KEY", *others)


def _joined(separator: str, *parts: str | None) -> str:
    return separator.join(filter(None, parts))


def sole(providers: list[str]) -> str | None:
    """Until a model has answered, the provider is known only where there is no other."""
    return providers[0] if len(providers) == 1 else None
