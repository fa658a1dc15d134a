"""Which credential each agent pays with. Its files are read before the commit, and it is registered inside it."""

from collections.abc import Collection, Iterable

from fleetview.agents.base import Account, Fingerprint
from fleetview.core.model.records import AutoResume, Prompt, Step, Stop
from fleetview.engine.credentials.store import CredentialStore
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.tracked import TrackedAgent


def look_up_credentials(tracked: TrackedAgent, fingerprint: Fingerprint) -> None:
    use = tracked.credentials
    providers = {tracked.state.provider or ""}
    for part in tracked.transcript.pending:
        for record in part.records:
            if isinstance(record, Step) and record.provider:
                providers.add(record.provider)
            elif isinstance(record, Prompt | AutoResume | Stop):
                use.is_current = False  # someone may have signed in to another account since the last turn
    if use.is_current:
        providers -= use.names.keys()
    if not providers:
        return

    with isolate_errors(tracked, "credential"):
        for provider in providers:
            found = _find(tracked, provider or None, fingerprint)
            if found:
                use.found[provider] = found
        use.is_current = True


def _find(tracked: TrackedAgent, provider: str | None, fingerprint: Fingerprint) -> Account | str | None:
    """The name that a pane option gives, or else what the agent's own environment says."""
    if tracked.listed and tracked.listed.credential_option.strip():
        return tracked.listed.credential_option
    process = tracked.process
    if process is None or tracked.is_gone or tracked.run.left_pane:
        return None

    # An ssh client has a home folder too, and the login in it is not the remote agent's.
    spec = tracked.agent.spec
    has_own_variable = any(name in process.environment for name in (spec.folder_variable, *spec.key_variables))
    if tracked.run.recognised or tracked.transcript.position.is_bound or has_own_variable:
        return tracked.agent.account(process, provider, fingerprint)
    return None


def register_credentials(tracked: TrackedAgent, store: CredentialStore, now: float) -> None:
    use = tracked.credentials
    for provider, found in use.found.items():
        if isinstance(found, str):
            use.names[provider] = store.register_name(found, tracked.run.agent)
        else:
            use.names[provider] = store.register(found, tracked.run.agent, now)
    use.found.clear()


def follow_renames(agents: Iterable[TrackedAgent], store: CredentialStore) -> None:
    """Another process may have given a credential the name that its settings have for it."""
    known = store.known
    for tracked in agents:
        use = tracked.credentials
        for provider, name in use.names.items():
            if name not in known.by_name:
                use.names[provider] = known.present_name(name) or name
                use.is_current = False
                tracked.has_news = True


def forget_wrappers_credentials(
    agents: Iterable[TrackedAgent], in_panes: Collection[TrackedAgent], store: CredentialStore
) -> None:
    for tracked in agents:
        for name in tracked.credentials.doubted:
            if not any(name in other.credentials.names.values() for other in (tracked, *in_panes)):
                store.forget_if_unused(name)
        tracked.credentials.doubted.clear()
