"""`occupants` picks its fields out of the stored JSON, and must agree with the rows as they are decoded whole."""

from contextlib import closing

import pytest

from fleetview.ledger.ledger import Ledger
from fleetview.ledger.migrations import MIGRATIONS
from tests.ledger.released import restore, sql


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_the_occupants_are_the_agents_that_are_shown(tmp_path, version):
    with closing(Ledger.open(restore(version, tmp_path / "ledger.sqlite"))) as ledger:
        shown = ledger.runs.shown_anywhere()
        found = [(each.credential, each.state, repr(each.process)) for each in ledger.runs.occupants()]
    assert len(found) == 3
    assert found == [(pane.credential, pane.state, repr(checkpoint.run.process)) for checkpoint, pane in shown]


@pytest.mark.parametrize("damaged", ["{", "[]", '{"state": "dancing"}', '{"state": "idle", "credential": 7}'])
def test_a_damaged_row_hides_no_other_occupant(tmp_path, damaged):
    path = restore(len(MIGRATIONS), tmp_path / "ledger.sqlite")
    sql(path, "UPDATE runs SET details = ? WHERE id = (SELECT min(id) FROM runs WHERE shown)", damaged)
    with closing(Ledger.open(path)) as ledger:
        assert len(ledger.runs.occupants()) == 2
