"""Two hosts that share nothing but a database, driven by real commands."""

import json

from fleetview.engine.sharing.postgres.migrations import TABLES
from tests.support.waiting import wait_for


def credential(host, name):
    return next(known for known in host.json("credentials") if known["name"] == f"codex-{name}")


def picked(host):
    return host("pick", "--agent", "codex").stdout.strip()


def test_a_limit_a_release_and_load_cross_and_the_tables_hold_no_text(host_on, database):
    one = host_on("one")
    two = host_on("two")
    one.start_daemon()
    two.start_daemon()
    assert one("send", "api", "zebra #short", "--wait").returncode == 0
    assert one("send", "api", "zebra #limit", "--wait").returncode == 10
    wait_for(lambda: credential(two, "two")["quarantined"])
    assert two("send", "api", "more work").returncode == 3

    assert two("unquarantine", "codex-two").returncode == 0
    wait_for(lambda: not credential(one, "one")["quarantined"])

    # The spare account has more load than the shared one, until the other host adds to that.
    two.sim.sign_in("codex", "zspare", user="bob")
    for number in range(3):
        two.sim.start("codex", f"spare-{number}", account="zspare")
    wait_for(lambda: len(two.json("status")["panes"]) == 4)
    assert picked(two) == "codex-two"
    one.sim.start("codex", "docs", account="one")
    assert one("send", "api", "zebra #hang").returncode == 0
    wait_for(lambda: picked(two) == "codex-zspare")

    rows = [row for table in TABLES for (row,) in database.execute(f"SELECT row_to_json(t) FROM {table} t")]
    assert sorted(row["kind"] for row in rows if row.get("kind") not in (None, "reading")) == ["limit", "release"]
    for private in ("zebra", "Ready when", "hit your", "codex-one", 'ada"', str(one.folder), "signature"):
        assert private not in json.dumps(rows)


def test_with_no_daemon_commands_carry_a_quarantine(host_on):
    one = host_on("one")
    two = host_on("two")
    assert one("quarantine", "codex-one", "--reason", "kept for the demo").returncode == 0
    assert two("pick", "--agent", "codex").returncode == 3


def test_hosts_go_on_alone_while_the_database_is_down_and_fill_an_empty_one(host_on, database):
    one = host_on("one")
    two = host_on("two")
    one.start_daemon()
    two.start_daemon()
    database.server.stop()
    assert one("send", "api", "migrate #limit", "--wait").returncode == 10
    assert two("send", "api", "migrate #short", "--wait").returncode == 0
    database.server.start()
    wait_for(lambda: credential(two, "two")["quarantined"])
    database.drop()
    database.create()
    wait_for(lambda: database.execute("SELECT to_regclass('fleetview_facts')") != [(None,)])
    wait_for(lambda: database.execute("SELECT kind FROM fleetview_facts WHERE kind != 'reading'") == [("limit",)])
