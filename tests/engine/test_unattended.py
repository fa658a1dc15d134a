"""Whose files are looked at before a credential is chosen for one CLI."""

from fleetview.core.model.credential import CredentialState
from fleetview.core.model.view import Quarantine
from fleetview.engine.credentials import placement, unattended
from tests.support.engine import monitor_of


def test_another_clis_credential_is_looked_at_only_if_it_may_bear_on_the_choice(tmux, monkeypatch):
    states = [
        CredentialState("own", "codex", account="ada"),
        CredentialState("own-unknown", "codex"),
        CredentialState("same-account", "pi", account="ada"),
        CredentialState("quarantined", "pi", quarantines=(Quarantine(by="ada", reason="billing", since=1.0),)),
        CredentialState("another-account", "pi", account="bob"),
        CredentialState("unknown", "pi"),
    ]
    looked_at = set()
    monkeypatch.setattr(unattended, "_account_of", lambda _context, _ledger, state, *_: looked_at.add(state.name))
    with monitor_of(tmux) as monitor:
        monitor.refresh(needs_server=False)
        for state in states:
            monitor.ledgers.writer().credentials.save(state)
        placement.pick(monitor, "codex", None)
        assert looked_at == {"own", "own-unknown", "same-account", "quarantined"}
        placement.pick(monitor, None, None)
        assert looked_at == {state.name for state in states}
