"""Naming a credential, in the same way for every agent. The form of a key is stored in ledgers."""

import os
from collections.abc import Mapping
from pathlib import Path

from fleetview.agents.base import Account, Fingerprint
from fleetview.host.processes import Process

# The beginnings of the variables for `scope_in`.
AWS_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_REGION")
GOOGLE_CLOUD_VARIABLES = ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_LOCATION", "GOOGLE_CLOUD_PROJECT")


def folder_of(process: Process, variable: str, default: str) -> Path | None:
    """The folder that a variable of the agent's names, or else `default` under the agent's home."""
    return path_from(process, process.environment.get(variable) or f"~/{default}")


def path_from(process: Process, named: str) -> Path | None:
    """A path as an agent would take it: from its working folder, or after `~` from its home."""
    if not named.startswith("~"):
        return Path(process.cwd, named)
    home = process.home
    if home is None:
        return None
    return home / named.removeprefix("~").lstrip("/")


def folder_account(
    agent: str,
    folder: Path,
    provider: str | None = None,
    identity: str | None = None,
    name: str | None = None,
    holder: str | None = None,
) -> Account:
    """A stored login. `name` replaces the folder's own in the label, where that is the same for every login."""
    real_path = os.path.realpath(folder)
    label = (folder.name if name is None else name).lstrip(".")
    if agent not in label.lower():
        label = _joined("-", agent, label)
    return Account(
        key=_joined(":", agent, "folder", real_path, provider),
        label=_joined("-", label, provider),
        folder=real_path,
        provider=provider,
        identity=identity,
        holder=holder,
    )


def key_account(
    agent: str, secret: str, fingerprint: Fingerprint, holder: str | None, provider: str | None = None
) -> Account:
    """An API key or a token, known only by its fingerprint."""
    digest = fingerprint(secret)
    label = f"{agent}-key-{digest[:4]}"
    return Account(f"{agent}:key:{digest}", label, fingerprint=digest, provider=provider, holder=holder)


def provider_account(agent: str, folder: Path, provider: str, scope: str = "", name: str | None = None) -> Account:
    """A provider that is used beside a folder's login, and paid for in a way that cannot be seen, as a cloud is.

    `scope` tells two accounts of one provider apart. The folder alone does not lead to it, so `run` cannot use it.
    """
    in_folder = folder_account(agent, folder, provider, name=name)
    key = _joined(":", agent, "provider", in_folder.folder, provider, scope)
    return Account(key, in_folder.label, provider=provider, former_key=in_folder.key)


def scope_in(environment: Mapping[str, str], prefixes: tuple[str, ...], fingerprint: Fingerprint) -> str:
    """A digest of the variables that choose a cloud's account, project and region. Empty if there are none."""
    chosen = sorted(f"{name}={value}" for name, value in environment.items() if value and name.startswith(prefixes))
    return fingerprint("\n".join(chosen)) if chosen else ""


def key_in(process: Process, *variables: str) -> str | None:
    """The value of the first of these variables that the agent has."""
    for variable in variables:
        value = process.environment.get(variable)
        if value:
            return value
    return None


def provider_key(process: Process, provider: str) -> str | None:
    """The key for a provider, from the variables that the CLIs with many providers agree on."""
    prefix = provider.upper().replace("-", "_")
    variables = [f"{prefix}_OAUTH_TOKEN", f"{prefix}_API_KEY"]
    if provider == "google":
        variables += ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"]
    return key_in(process, *variables)


def sole_provider(providers: list[str]) -> str | None:
    """Until a model has answered, the provider is known only where there is no other."""
    return providers[0] if len(providers) == 1 else None


def _joined(separator: str, *parts: str | None) -> str:
    return separator.join(part for part in parts if part)
