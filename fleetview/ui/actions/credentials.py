"""The actions on credentials. Each acts on what its dialog named, whatever is selected by then."""

from collections.abc import Sequence

from fleetview.core.model.view import Credential
from fleetview.ui.accounts import Account
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.reach import hosts_hint
from fleetview.ui.format.credentials import name_accounts
from fleetview.ui.state import UiState


def quarantine(context: ActionContext) -> None:
    from fleetview.ui.dialogs.quarantine import QuarantineDialog, QuarantineTerms

    state = context.state
    if not state.target_accounts:
        state.refuse("No credential is known for this agent")
        return
    accounts = _in_reach(state, state.target_accounts)

    def confirmed(terms: QuarantineTerms) -> None:
        for account in accounts:
            _quarantine(state, account, terms.seconds, terms.reason)

    if accounts:
        context.host.open_dialog(QuarantineDialog(accounts, state.now), confirmed)


def _quarantine(state: UiState, account: Account, seconds: float | None, reason: str) -> None:
    copy = _copy_to_act_on(state, account)
    state.order(
        copy.source_id,
        f"quarantine {account.name}",
        lambda fleet: fleet.quarantine(copy.ref, seconds, reason),
        lambda _: state.tell(f"Quarantined {account.name}"),
    )


def release(context: ActionContext) -> None:
    _offer_release(context, context.state.target_accounts)


def _offer_release(context: ActionContext, accounts: Sequence[Account]) -> None:
    from fleetview.ui.dialogs.release import ReleaseDialog

    state = context.state
    quarantined = [account for account in accounts if account.credential.quarantine]
    if not quarantined:
        state.refuse("Nothing that is selected is quarantined")
        return
    quarantined = _in_reach(state, quarantined)

    def confirmed(reason: str) -> None:
        for account in quarantined:
            _release(state, account, reason)

    if quarantined:
        context.host.open_dialog(ReleaseDialog(quarantined, state.now), confirmed)


def _release(state: UiState, account: Account, reason: str) -> None:
    copy = _copy_to_act_on(state, account)
    state.order(
        copy.source_id,
        f"release {account.name}",
        lambda fleet: fleet.release(copy.ref, reason),
        lambda _: state.tell(f"Released {account.name}"),
    )


def _in_reach(state: UiState, accounts: Sequence[Account]) -> list[Account]:
    stale = [account for account in accounts if account.is_stale]
    if len(stale) == len(accounts):
        state.refuse(f"No host that has {name_accounts(stale)} is reachable. {hosts_hint(state)}")
    elif stale:
        state.warn(f"Leaving out {name_accounts(stale)}, which no reachable host has")
    return [account for account in accounts if not account.is_stale]


def _copy_to_act_on(state: UiState, chosen: Account) -> Credential:
    """One is enough, since the hosts tell each other. It is one that knows of every quarantine that is shown."""
    account = state.accounts.get(chosen.key) or chosen
    copies = account.live_copies or account.copies
    return next((copy for copy in copies if copy.quarantines == account.credential.quarantines), copies[0])


def show_selected(context: ActionContext) -> None:
    """Whoever reads why a credential is quarantined may want to release it next, so the report offers that."""
    from fleetview.ui.dialogs.credential import CredentialDialog

    state = context.state
    account = context.navigation.credentials.selected
    if account is None:
        return
    panes = [state.panes[pane_id] for pane_id in account.credential.panes if pane_id in state.panes]
    can_release = account.credential.quarantine is not None and not state.read_only
    dialog = CredentialDialog(account, panes, state.now, can_release)
    context.host.open_dialog(dialog, lambda _: _offer_release(context, [account]))
