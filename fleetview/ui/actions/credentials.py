"""The actions on credentials. Each acts on what its dialog named, whatever is selected by then."""

from collections.abc import Sequence

from fleetview.core.model.ids import Ref
from fleetview.core.model.view import Credential
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.state import UiState


def quarantine(context: ActionContext) -> None:
    from fleetview.ui.dialogs.quarantine import QuarantineDialog, QuarantineTerms

    state = context.state
    credentials = state.target_credentials
    if not credentials:
        state.refuse("No credential is known for this agent")
        return

    def confirmed(terms: QuarantineTerms) -> None:
        for credential in credentials:
            _quarantine(state, credential.name, terms.seconds, terms.reason)

    context.host.open_dialog(QuarantineDialog(credentials, state.now), confirmed)


def _quarantine(state: UiState, name: str, seconds: float | None, reason: str) -> None:
    state.order(
        f"quarantine {name}",
        lambda fleet: fleet.quarantine(Ref(name), seconds, reason),
        lambda _: state.tell(f"Quarantined {name}"),
    )


def release(context: ActionContext) -> None:
    _offer_release(context, context.state.target_credentials)


def _offer_release(context: ActionContext, credentials: Sequence[Credential]) -> None:
    from fleetview.ui.dialogs.release import ReleaseDialog

    state = context.state
    quarantined = [credential for credential in credentials if credential.quarantine]
    if not quarantined:
        state.refuse("Nothing that is selected is quarantined")
        return

    def confirmed(reason: str) -> None:
        for credential in quarantined:
            _release(state, credential.name, reason)

    context.host.open_dialog(ReleaseDialog(quarantined, state.now), confirmed)


def _release(state: UiState, name: str, reason: str) -> None:
    state.order(
        f"release {name}",
        lambda fleet: fleet.release(Ref(name), reason),
        lambda _: state.tell(f"Released {name}"),
    )


def show_selected(context: ActionContext) -> None:
    """Whoever reads why a credential is quarantined may want to release it next, so the report offers that."""
    from fleetview.ui.dialogs.credential import CredentialDialog

    state = context.state
    credential = context.navigation.credentials.selected
    if credential is None:
        return
    panes = [state.panes[pane_id] for pane_id in credential.panes if pane_id in state.panes]
    can_release = credential.quarantine is not None and not state.read_only
    dialog = CredentialDialog(credential, panes, state.now, can_release)
    context.host.open_dialog(dialog, lambda _: _offer_release(context, [credential]))
