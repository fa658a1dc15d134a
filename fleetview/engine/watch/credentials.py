"""Which credential each agent pays with. Its files are read before the commit, and it is registered inside it."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import Account, AccountInDoubtError, Fingerprint
from fleetview.core.model.records import AutoResume, Prompt, Step, Stop
from fleetview.core.text.format import one_line
from fleetview.engine.credentials.account_ids import prepare_account_id
from fleetview.engine.credentials.store import CredentialStore
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.payer import find_payer
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.ledger.ledger import Ledger

_DOUBT = "its credential is in doubt, so its limits quarantine none: {}. @fleetview-credential names it"


def look_up_credentials(tracked: TrackedAgent, ledger: Ledger) -> None:
    use = tracked.credentials
    providers = {tracked.state.provider or ""}
    for part in tracked.transcript.pending:
        for record in part.records:
            if isinstance(record, Step) and record.provider:
                providers.add(record.provider)
            elif isinstance(record, Prompt | AutoResume | Stop):
                use.is_current = False  # someone may have signed in to another account since the last turn
    if use.is_current:
        providers -= use.names.keys() | use.doubts.keys()
    if not providers:
        return

    before = (dict(use.names), use.is_elsewhere, use.kept)
    with isolate_errors(tracked, "credential"):
        for provider in providers:
            _look_up(tracked, provider, ledger)
        use.is_current = True
    if before != (use.names, use.is_elsewhere, use.kept):
        tracked.has_news = True
    doubt = use.doubts.get(tracked.state.provider or "")
    tracked.note_diagnostic("account", _DOUBT.format(doubt) if doubt else None)


def _look_up(tracked: TrackedAgent, provider: str, ledger: Ledger) -> None:
    use = tracked.credentials
    try:
        found = _find(tracked, provider or None, ledger.fingerprint)
    except AccountInDoubtError as error:
        use.doubts[provider] = one_line(str(error), 200)
        if provider in use.names:
            use.doubted.add(use.names.pop(provider))
        return
    if isinstance(found, Account):
        prepare_account_id(ledger, found)
    if found:
        use.found[provider] = found
        use.doubts.pop(provider, None)


def _find(tracked: TrackedAgent, provider: str | None, fingerprint: Fingerprint) -> Account | str | None:
    """The name that a pane option gives, or else what the agent's own environment and settings say."""
    if tracked.listed and tracked.listed.credential_option.strip():
        with suppress(AccountInDoubtError):
            find_payer(tracked)  # It also notes whether the agent runs elsewhere.
        return tracked.listed.credential_option
    process = find_payer(tracked)
    if process is None:
        return None
    account = tracked.agent.account(process, provider, fingerprint)
    if account is None:
        return None
    if tracked.agent.spec.keeps_credential:
        _require_unchanged(tracked, account)
    if process.is_environment_assumed:
        _require_proof(tracked, account)
        return account
    if account.folder and process.sees_another(account.folder):
        raise AccountInDoubtError("it runs in a container, whose config folder is not this machine's")
    named = process.environment.get(tracked.agent.spec.folder_variable or "", "")
    return replace(account, folder_as_named=named)


def _require_unchanged(tracked: TrackedAgent, account: Account) -> None:
    """Settings that are shared can be changed from this pane or from another, and only the first has an effect.

    Until its first prompt, an agent may still be signing in.
    """
    use = tracked.credentials
    if use.kept and use.kept != account.key:
        raise AccountInDoubtError("its settings have chosen another credential since it began to work")
    is_prompted = any(isinstance(record, Prompt) for part in tracked.transcript.pending for record in part.records)
    if is_prompted or tracked.state.latest:
        use.kept = account.key


def _require_proof(tracked: TrackedAgent, account: Account) -> None:
    """Without the environment, only a transcript proves the folder, and nothing proves that no key outranks it."""
    bound = tracked.transcript.position.bound
    is_in_folder = bound and account.folder and Path(bound.path).resolve().is_relative_to(account.folder)
    if not is_in_folder or not tracked.agent.spec.prefers_login:
        raise AccountInDoubtError("its environment cannot be read")


def register_credentials(tracked: TrackedAgent, store: CredentialStore, now: float) -> None:
    use = tracked.credentials
    if not use.found:
        return
    with isolate_errors(tracked, "credential's record"):
        for provider, found in use.found.items():
            if isinstance(found, str):
                name = store.register_name(found, tracked.run.agent)
            else:
                name = store.register(found, tracked.run.agent, now)
            if name != use.names.get(provider):
                use.names[provider] = name
                tracked.has_news = True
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
