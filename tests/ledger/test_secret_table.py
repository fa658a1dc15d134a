"""How long the ledger keeps the fingerprints of secrets."""

from contextlib import closing

from fleetview.core.model.checkpoint import Run
from fleetview.core.model.values import SecretFingerprint
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.pruning import prune

SHARED = SecretFingerprint(32, "aa")
IN_USE = SecretFingerprint(32, "bb")


def test_a_fingerprint_is_pruned_by_the_time_at_which_its_last_pane_closed(tmp_path):
    with closing(Ledger.open(tmp_path / "ledger.sqlite")) as ledger:
        living = Run("server", "%0", "1", "claude", 0.0)
        ledger.runs.add("socket", "w1", living)
        ledger.secrets.add("socket", living, [IN_USE])
        for closed_at, panes in ((9.0, ["%1"]), (100.0, ["%2", "%3"])):
            for pane in panes:
                ledger.secrets.add("socket", Run("server", pane, "1", "claude", 0.0), [SHARED])
            ledger.secrets.retire_unused("socket", closed_at)
        ledger.secrets.retire_unused("socket", 200.0)
        assert ledger.database.value("SELECT count(*) FROM secret_fingerprints") == 2

        prune(ledger.database, before=50.0)
        assert sorted(ledger.secrets.of_server("socket")) == [SHARED, IN_USE]
        prune(ledger.database, before=150.0)
        assert ledger.secrets.of_server("socket") == [IN_USE]
