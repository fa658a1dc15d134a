"""Commands and simulated agents on this host, with what another host says about their accounts."""

import json
import sqlite3
import time
from contextlib import closing
from functools import cache

import pytest

from fleetview.agents.toolkit.holders import key_holder, login_holder
from fleetview.core.model.fact import LOAD_LIFETIME, AccountLoad, HostLoad, News
from fleetview.engine.credentials import account_ids
from fleetview.engine.sharing.sharing import Sharing
from fleetview.host.clock import Clock
from fleetview.settings.schema import Settings
from tests.engine.test_recovery import run_out
from tests.engine.test_workers import succeed
from tests.support.engine import fleet_of
from tests.support.nights import GO_ON, configure, received_by, start_daemon, until_worker
from tests.support.simulated import sign_in
from tests.support.stored import stored_text
from tests.support.waiting import wait_for

ADA = login_holder("openai", "ada")
KEY = "sk-made-up-7f3a9c1e5b2d8f4a6c0e"


@pytest.fixture
def here(home):
    with closing(Sharing(Settings(), False, pytest.fail)) as sharing:
        yield sharing


@pytest.fixture
def there(live_host):
    return live_host("there", user=ADA)


def sign_in_all(sim, **users):
    for account, user in users.items():
        sim.sign_in("codex", account, user)


def report_load(here, there, agents, busy):
    load = AccountLoad(there.state.account, agents, busy)
    here.own_peer.write(News(loads=(HostLoad("a-third-host", 1, LOAD_LIFETIME, (load,)),)))


def test_a_credential_that_only_the_settings_name_is_not_picked_if_it_is_spent_elsewhere(sim, fleetview, here, there):
    sign_in_all(sim, a="ada", b="bob")
    configure(sim, fleetview, accounts="ab")
    there.limit_now()
    here.exchange_once([there.peer], 30)
    assert (fleetview("pick").stdout, fleetview.quarantined()) == ("codex-b\n", ["codex-a"])

    succeed(fleetview, "unquarantine", "codex-a")
    here.exchange_once([there.peer], 30)
    assert there.quarantines == ()


def test_such_a_credential_follows_its_entry_in_the_settings(sim, fleetview, here, there):
    def name_folder(folder):
        fleetview.configure(f"[[credentials]]\nname = 'team'\nagent = 'codex'\nfolder = '{folder}'")

    there.limit_now()
    here.exchange_once([there.peer], 30)
    name_folder(sim.sign_in("codex", "a", "ada"))
    assert fleetview("pick").exit_code == 3
    fleetview.configure("")
    assert fleetview.json("credentials") == []
    name_folder(sim.folder("codex", "b"))
    assert fleetview("pick").stdout == "team\n"


def test_that_holds_for_a_key_that_the_watcher_lacks(sim, fleetview, here, live_host, monkeypatch):
    there = live_host("there", user=key_holder("anthropic", None, KEY))
    fleetview.configure("[[credentials]]\nname = 'team'\nagent = 'claude'\nkey_variable = 'TEAM_KEY'")
    sim.start("codex")
    start_daemon(fleetview)
    there.limit_now()
    here.exchange_once([there.peer], 30)
    monkeypatch.setenv("TEAM_KEY", KEY)
    assert fleetview("pick", "--agent", "claude").exit_code == 3
    assert KEY not in stored_text()


def test_a_login_that_was_never_seen_is_not_started_if_it_is_spent_elsewhere(sim, fleetview, here, there, monkeypatch):
    monkeypatch.setenv("PATH", sim.environment()["PATH"])
    sign_in("codex", sim.home / ".codex", "ada")
    there.limit_now()
    here.exchange_once([there.peer], 30)
    assert fleetview("start", "codex").exit_code == 3


def test_a_stored_credential_with_no_pane_gets_its_id(sim, fleetview, here, there):
    pane = sim.start("codex", "api")
    fleetview.until("api", credential="codex-a")
    sim.tmux("kill-pane", "-t", pane)
    sign_in_all(sim, a="ada")
    there.limit_now()
    here.exchange_once([there.peer], 30)
    assert fleetview("pick").exit_code == 3


def test_the_slow_hash_is_made_once_and_outside_any_transaction(sim, fleetview, monkeypatch):
    hashed = []

    def slow_hash(holder):
        with closing(sqlite3.connect(fleetview.ledger, timeout=0)) as other_writer:
            other_writer.execute("BEGIN IMMEDIATE")
        hashed.append(holder)
        return "made-up"

    sign_in_all(sim, a="ada")
    for name in ("api", "web"):
        sim.start("codex", name)
    for _ in range(2):
        monkeypatch.setattr(account_ids, "_slow_hash", cache(slow_hash))  # as in a new process
        with fleet_of(sim.tmux) as fleet:
            assert fleet.pick().account == "made-up"
    assert hashed == [ADA]


def test_a_limit_here_reaches_another_host_and_its_release_resumes_the_work(sim, fleetview, here, there):
    sign_in_all(sim, a="ada")
    configure(sim, fleetview, resume=True)
    sim.start("codex", "api")
    start_daemon(fleetview)
    here.keep_exchanging([there.peer])
    stopped = run_out(sim, fleetview, "api")
    wait_for(lambda: there.quarantines)
    sim.refill("codex")
    there.release()
    assert json.loads(succeed(fleetview, "wait", stopped, "--follow", "--json").stdout)["continues"] == stopped
    assert received_by(fleetview, "api") == ["migrate #short", GO_ON]


def test_a_quarantine_from_elsewhere_refuses_a_prompt_and_holds_a_queue(sim, fleetview, here, there):
    sign_in_all(sim, a="ada")
    sim.start("codex", "api")
    start_daemon(fleetview)
    here.keep_exchanging([there.peer])
    there.quarantine()
    wait_for(fleetview.quarantined)
    assert fleetview("send", "api", "now #short").exit_code == 3
    queued = succeed(fleetview, "send", "api", "later #short", "--queue").stdout.strip()
    assert fleetview("wait", queued, "--timeout", "1").exit_code == 124
    there.release()
    succeed(fleetview, "wait", queued)


def test_load_elsewhere_counts_for_a_pick_and_for_a_prompt(sim, fleetview, here, there):
    sign_in_all(sim, a="ada", b="bob")
    sim.start("codex", "api", "a")
    fleetview.until("api", state="idle")
    sim.start("codex", "web", "b")
    fleetview.until("web", state="idle")
    with fleet_of(sim.tmux) as fleet:
        assert (fleet.pick().name, fleet.pick().load) == ("codex-a", 1)
        report_load(here, there, agents=2, busy=1)
        assert fleet.pick().name == "codex-b"
        succeed(fleetview, "quarantine", "codex-b")
        assert fleet.pick().load == 4
    succeed(fleetview, "unquarantine", "codex-b")
    assert fleetview.json("send", "--agent", "codex", "task #short", "--wait")["name"] == "web"


def test_failover_goes_to_the_account_with_the_least_load_anywhere(sim, fleetview, here, there):
    sign_in_all(sim, a="eve", b="ada", c="bob")
    configure(sim, fleetview, accounts="abc", failover=True)
    sim.start("codex", "api")
    start_daemon(fleetview)
    report_load(here, there, agents=2, busy=0)
    run_out(sim, fleetview, "api")
    until_worker(fleetview, "api", credential="codex-c")


def test_a_host_reports_its_agents_and_then_falls_silent_until_the_report_grows_old(
    sim, fleetview, here, there, monkeypatch
):
    sign_in_all(sim, a="ada", b="ada")
    sim.start("codex", "api", "a")
    sim.say(sim.start("codex", "web", "b"), "work #hang")
    fleetview.until("web", state="working")
    first = here.own_peer.read("", 0)
    assert [load.accounts for load in first.loads] == [(AccountLoad(there.state.account, agents=2, busy=1),)]
    assert first.loads[0].host_id != there.peer.read("", 0).loads[0].host_id
    assert here.own_peer.read(first.cursor, 0).loads == ()

    monkeypatch.setattr(Clock, "now", lambda _: time.time() + LOAD_LIFETIME / 2)
    [renewed] = here.own_peer.read(first.cursor, 0).loads
    assert (renewed.accounts, renewed.seconds_left > LOAD_LIFETIME / 2) == (first.loads[0].accounts, True)
