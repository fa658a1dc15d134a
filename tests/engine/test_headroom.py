"""Readings, from the agents' files to the choice of an account and to a warning."""

import json
from datetime import datetime

from fleetview.core.model.following import Audience
from tests.engine.test_workers import succeed
from tests.support.engine import one_server_of
from tests.support.launches import name_accounts
from tests.support.meters import cache_usage, five_hours, start_codex_at
from tests.support.nights import configure, kill, start_daemon
from tests.support.waiting import wait_for


def test_work_goes_to_the_account_with_room_and_to_the_other_if_there_is_none(sim, fleetview):
    for name, percent, account in (("low", 93, "a"), ("one", 10, "b"), ("two", 10, "b")):
        start_codex_at(sim, percent, name, account)
    assert fleetview("pick").stdout == "codex-a\n"
    for name in ("low", "one", "two"):
        succeed(fleetview, "send", name, "go #short", "--wait")
    assert five_hours(fleetview.json("credentials")) == {"codex-a": 93, "codex-b": 10}
    assert fleetview("pick").stdout == "codex-b\n"
    assert fleetview.json("send", "--agent", "codex", "go #short", "--wait")["credential"] == "codex-b"
    assert [fleetview.json("send", "--agent", "codex", "go", "--queue")["name"] for _ in range(3)].count("low") == 0
    fleetview("quarantine", "codex-b")
    assert fleetview("pick").stdout == "codex-a\n"


def test_a_reading_stays_with_its_account_when_the_conversation_moves(sim, fleetview, monkeypatch):
    for name, value in sim.environment().items():
        monkeypatch.setenv(name, value)
    configure(sim, fleetview, accounts="ab")
    sim.sign_in("codex", "b", "grace")
    start_codex_at(sim, 93, "api", "a")
    succeed(fleetview, "send", "api", "go #short", "--wait")
    before = fleetview.json("credentials")[0]["meters"]
    succeed(fleetview, "restart", "api", "--credential", "codex-b")
    wait_for(lambda: "codex-b" in (fleetview.panes()["api"]["transcript"] or ""))
    assert five_hours(fleetview.json("credentials")) == {"codex-a": 93}
    succeed(fleetview, "send", "api", "go #short", "--wait")
    after = fleetview.json("credentials")
    assert (five_hours(after), after[0]["meters"]) == ({"codex-a": 93, "codex-b": 42}, before)


def test_nor_does_it_go_to_whoever_signs_in_to_its_folder_before_it_is_read(sim, fleetview):
    pane = start_codex_at(sim, 93, "api", "a")
    fleetview.until("api", credential="codex-a")
    sim.say(pane, "go #short")
    sim.tmux.wait_to_show(pane, "Ready when")
    sim.sign_in("codex", "a", "grace")
    fleetview.until("api", outcome="completed")
    assert five_hours(fleetview.json("credentials")) == {}


def test_the_cache_of_a_login_that_no_agent_uses_is_shown_with_its_age_and_pace(sim, fleetview):
    name_accounts(sim, fleetview, "claude", "abc")
    sim.tmux.spawn("sleep", "600")
    cache_usage(sim.sign_in("claude", "a", "ada"), 50, resets_in=4 * 3600)
    cache_usage(sim.sign_in("claude", "b", "bob"), 20, age=7300)
    cache_usage(sim.sign_in("claude", "c", "cy"), 99, age=600, resets_in=-60)
    [fast], [slow], reset = (credential["meters"] for credential in fleetview.json("credentials"))
    seconds_left = datetime.fromisoformat(fast["runs_out_at"]) - datetime.fromisoformat(fast["as_of"])
    assert (round(seconds_left.total_seconds(), -2), slow["runs_out_at"], reset) == (3600, None, [])
    *_, of_a, of_b = fleetview("credentials").stdout.splitlines()
    assert (of_a.split()[:3], "runs out" in of_a) == (["claude-a", "5h", "50%"], True)
    assert ("2h1m ago (stale)" in of_b, of_b.endswith("lasts until the reset")) == (True, True)

    cache_usage(sim.folder("claude", "a"), 95)
    cache_usage(sim.folder("claude", "b"), 20)
    assert fleetview("pick").stdout == "claude-b\n"


def test_a_warning_from_a_time_when_nobody_listened_goes_to_the_first_who_does(sim, fleetview):
    start_codex_at(sim, 93, "api", "a")
    succeed(fleetview, "send", "api", "go #short", "--wait")
    told = []
    for _ in range(2):
        with one_server_of(sim.tmux) as fleet:
            fleet.poll()
            told.append([event.type for event in fleet.notifier(Audience("terminal", ("headroom",), 0)).due()])
    assert told == [["nearly_spent"], []]


def test_one_notification_comes_through_restarts_and_only_an_extended_watch_shows_it(sim, fleetview, tmp_path):
    told = tmp_path / "told"
    told.touch()
    command = json.dumps(["sh", "-c", f"cat >> {told}"])
    fleetview.configure(f"[notifications]\ndebounce = 0\ncommand = {command}")
    start_codex_at(sim, 93, "api", "a")
    plain, extended = fleetview.watch(), fleetview.watch("--extended")
    wait_for(lambda: plain.events and extended.events)
    for _ in range(2):
        daemon = start_daemon(fleetview)
        succeed(fleetview, "send", "api", "go #short", "--wait")
        wait_for(told.read_text)
        kill(daemon.pid)
    fleetview("quarantine", "codex-a")

    def about_credentials(events):
        return [event["type"] for event in events if "credential" in event]

    wait_for(lambda: "quarantined" in told.read_text().replace('"quarantined":', ""))
    wait_for(lambda: all("quarantined" in about_credentials(watch.events) for watch in (plain, extended)))
    notified = [json.loads(line) for line in told.read_text().splitlines()]
    assert about_credentials(notified) == about_credentials(extended.events) == ["nearly_spent", "quarantined"]
    assert about_credentials(plain.events) == ["quarantined"]
    assert notified[0]["reason"].startswith("93% of its 5h window is used")
