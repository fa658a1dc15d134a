"""Whom tokens are charged to, and that each is charged once, on a real tmux server."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import closing

import pytest

from fleetview.core.model.usage import Grouping
from fleetview.engine.usage import backlog
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.pruning import prune
from tests.agents.samples import write_rows
from tests.ledger.released import sql
from tests.support.engine import fleet_of, one_server_of
from tests.support.scripted import Scripted, at_work, limit, prompt, row
from tests.support.spending import reply, turn, usage_by
from tests.support.waiting import wait_for

PRICE = '[prices."{}"]\ninput = 1\noutput = 2\ncache_read = 3\ncache_write = 4\ncache_write_1h = 5\n'


@pytest.fixture
def totals(tmux):
    """The output of each row."""

    def ask(by="credential", since=None, **options):
        with fleet_of(tmux, **options) as fleet:
            return usage_by(fleet, by, since)

    return ask


def outputs(fleetview):
    return [found["usage"]["output"] for found in fleetview.json("turns")]


def test_every_way_of_seeing_a_turn_has_its_usage_and_its_cost(tmux, fleetview):
    fleetview.configure(PRICE.format("My-Model"))
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)
    sender = fleetview.start("send", "api", "go", "--wait", "--json")
    wait_for(lambda: api.typed.endswith(b"\r"))
    cached = {"cache_read_input_tokens": 300, "cache_creation_input_tokens": 90}
    used = {"input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 50}, **cached}
    api.write(turn(200, model="gateway/my-model[1m]", text="go", **used))

    settled = wait_for(lambda: [event for event in watch.events if event["type"] == "turn_settled"])
    seen = [json.loads(sender.communicate()[0]), settled[0]["turn"], *fleetview.json("turns")]
    seen += [fleetview.panes()["api"]["turn"], fleetview.json("wait", "t1")]
    expected = {"input": 1000, "output": 200, "cache_read": 300, "cache_write": 40, "cache_write_1h": 50}
    assert [(found["usage"], found["tokens"]) for found in seen] == [(expected | {"cost": 0.00271}, 1290)] * 5


def test_an_unknown_model_is_unpriced_until_the_settings_have_it(tmux, fleetview):
    api = Scripted(tmux, "api")
    api.write(turn(1_000_000, model="my-model"))
    assert fleetview.json("turns")[0]["usage"]["cost"] is None
    fleetview.configure(PRICE.format("my-model"))
    assert fleetview.json("turns")[0]["usage"]["cost"] == 2


def test_a_refused_turn_is_free_and_one_with_no_counts_is_not(tmux, fleetview):
    api = Scripted(tmux, "api")
    fleetview.until("api", state="idle")
    api.write(turn(0), prompt("again"), limit())
    assert [found["usage"]["cost"] for found in fleetview.json("turns")] == [None, 0]


def test_a_response_that_grows_between_two_looks_is_charged_its_last_counts(tmux, fleetview):
    api = Scripted(tmux, "api")
    api.write(prompt("go"), first := reply(1, input_tokens=50))
    assert outputs(fleetview) == [1]
    api.write(reply(80, input_tokens=50, message_id=first[0]["message"]["id"]))
    (found,) = fleetview.json("turns")
    assert (found["usage"]["input"], found["usage"]["output"]) == (50, 80)


@pytest.mark.parametrize("ending", ["answer", "death", "another watcher"])
def test_the_steps_of_a_busy_agent_are_counted_together_and_none_is_lost(tmux, fleetview, ending, monkeypatch):
    monkeypatch.setattr("fleetview.engine.watch.usage._IN_A_TURN_EVERY", 3600)
    api = Scripted(tmux, "api", at_work("❯ go"))
    call = [{"type": "tool_use", "id": "call", "name": "Bash", "input": {"command": "ls"}}]
    api.write(prompt("go"), reply(1, content=call, stop="tool_use"))
    with one_server_of(tmux) as server:
        wait_for(lambda: server.poll().panes[0].turn)
        api.write(reply(10, content=call, stop="tool_use"))
        wait_for(lambda: server.poll().panes[0].turn.steps == 2)
        assert server.turns()[0].usage.output == 1
        if ending != "another watcher":
            api.kill() if ending == "death" else api.write(reply(0), [row("system", subtype="turn_duration")])
            wait_for(lambda: not server.poll().panes[0].turn.is_open)
            assert server.turns()[0].usage.output == 11
    assert outputs(fleetview) == [11]


def test_a_background_subagent_and_the_reply_to_its_report_go_to_the_turn_that_started_it(tmux, fleetview):
    api = Scripted(tmux, "api")
    child = api.transcript.with_suffix("") / "subagents/agent-a1.jsonl"
    call = {"type": "tool_use", "id": "call", "name": "Agent", "input": {"description": "look"}}
    result = [{"type": "tool_result", "tool_use_id": "call", "content": "started"}]
    api.write(prompt("delegate"), reply(1, content=[call], stop="tool_use"))
    write_rows(child, prompt("look"))
    api.write([row("user", result, toolUseResult={"status": "async_launched", "agentId": "a1"})])
    api.write(reply(2), [row("system", subtype="turn_duration")])
    assert outputs(fleetview) == [3]

    api.write(prompt("meanwhile"))
    write_rows(child, reply(10), mode="a")
    api.write(reply(100), [row("system", subtype="turn_duration")])
    assert outputs(fleetview) == [13, 100]
    notice = "<task-notification><task-id>a1</task-id><status>completed</status><result>ok</result></task-notification>"
    api.write(turn(4, text=notice))
    assert outputs(fleetview) == [17, 100]


@pytest.mark.parametrize("has_gone_on", [False, True])
def test_a_copy_that_is_seen_first_leaves_its_history_to_the_account_that_made_it(tmux, totals, has_gone_on):
    original = Scripted(tmux, "original", agent="generic")
    original.write(turn(1), turn(10))
    time.sleep(0.02)  # a process's start is known to a hundredth of a second
    copy = Scripted(tmux, "copy", credential="team-b")
    shutil.copy(original.transcript, copy.transcript)
    copy.write(turn(100) * has_gone_on)
    totals()
    tmux("set", "-p", "-t", original.id, "@fleetview-agent", "claude")
    assert totals() == {"team-a": 11} | ({"team-b": 100} if has_gone_on else {})


def test_what_an_agent_did_before_the_first_look_counts_and_what_came_before_the_agent_does_not(
    tmux, fleetview, totals
):
    api = Scripted(tmux, "api")
    api.write(turn(1, at=time.time() - 60), turn(10), turn(100), turn(1000))
    assert (outputs(fleetview), totals()) == ([1000], {"team-a": 1110})


def test_totals_outlast_transcripts_and_pruning_and_nothing_is_charged_again(tmux, fleetview, totals):
    api = Scripted(tmux, "api")
    fleetview.until("api", state="idle")
    api.write(turn(1), turn(10))
    assert totals("worker") == {"api": 11}
    history = api.transcript.read_bytes()
    api.transcript.unlink()
    fleetview("close", "api", "--force")
    wait_for(lambda: not fleetview.panes() and not sql(fleetview.ledger, "SELECT 1 FROM runs"))
    with closing(Ledger.open(fleetview.ledger)) as ledger, ledger.transaction():
        prune(ledger.database, time.time() + 1)
    assert (fleetview.json("turns"), totals("worker")) == ([], {"api": 11})

    resumed = Scripted(tmux, "resumed")
    fleetview.until("resumed", state="idle")
    resumed.transcript.write_bytes(history)
    assert (len(fleetview.json("turns")), totals("worker")) == (2, {"api": 11})


def test_two_workers_with_one_name_have_a_row_each(tmux, fleetview, totals):
    Scripted(tmux, "api").write(turn(1))
    fleetview.until("api", outcome="completed")
    fleetview("close", "api", "--force")
    Scripted(tmux, "api").write(turn(10))
    Scripted(tmux, "web").write(turn(5))
    assert list(totals("worker").items()) == [("api (w2)", 10), ("web", 5), ("api (w1)", 1)]


def test_usage_follows_a_credential_to_the_name_that_the_settings_give_it(sim, fleetview, totals):
    sim.start("claude", "api")
    spent = fleetview.json("send", "api", "go #short", "--wait")["usage"]["output"]
    fleetview.configure(f'[[credentials]]\nname = "office"\nagent = "claude"\nfolder = "{sim.folder("claude")}"\n')
    assert totals() == {"office": spent}


def forget_usage(path, last_turn):
    """As an upgrade leaves the ledger."""
    for table in ("responses", "recent", "lines", "sums", "inherited"):
        sql(path, f"DELETE FROM usage_{table}")
    sql(path, "INSERT INTO properties VALUES ('usage_unlisted', ?)", last_turn)


@pytest.fixture
def upgraded(tmux, fleetview):
    """Three turns from before the upgrade, of which one has lost its transcript."""
    api, web = Scripted(tmux, "api"), Scripted(tmux, "web", credential="team-b")
    fleetview.until("web", state="idle")
    api.write(turn(1), turn(10))
    web.write(turn(100))
    assert outputs(fleetview) == [1, 10, 100]
    web.transcript.unlink()
    forget_usage(fleetview.ledger, 3)


def test_earlier_turns_are_filled_in_by_a_command_in_many_small_steps(upgraded, fleetview, totals, monkeypatch):
    monkeypatch.setattr(backlog, "_TURNS_IN_A_STEP", 1)
    monkeypatch.setattr(backlog, "_BYTES_IN_A_STEP", 1)
    assert totals() == {"team-a": 11}
    found = [(each["usage"]["output"], each["usage"]["cost"] is None) for each in fleetview.json("turns")]
    assert found == [(1, False), (10, False), (0, True)]


def test_they_are_counted_before_they_are_pruned(upgraded, fleetview, totals):
    assert fleetview("prune", "--before", "0s", "--yes").exit_code == 0
    assert (outputs(fleetview), totals()) == ([10, 0], {"team-a": 11})


def test_a_damaged_row_of_the_backlog_holds_up_no_other(upgraded, fleetview, totals):
    sql(
        fleetview.ledger, "INSERT INTO usage_backlog VALUES (NULL, '', 1, '', 'claude', '', 0, '{}', '', '', 0, 0, '[')"
    )
    assert totals() == {"team-a": 11}


def test_a_response_from_the_end_of_time_spoils_no_report(tmux, totals):
    Scripted(tmux, "api").write(prompt("go"), reply(1, at=253402300000))
    assert list(totals("day").values()) == [1]


def test_a_watcher_fills_them_in_and_a_reader_says_that_it_cannot(upgraded, fleetview, totals):
    warnings = []
    assert totals(read_only=True, warn=warnings.append) == {}
    assert "yet to be counted" in warnings[0]
    fleetview.watch()
    wait_for(lambda: totals(read_only=True) == {"team-a": 11})


def test_a_reader_adds_what_is_new_to_the_stored_totals_and_stores_nothing(tmux, fleetview, totals):
    api = Scripted(tmux, "api")
    api.write(turn(1), prompt("go on"), reply(10, stop="tool_use"))
    assert totals() == {"team-a": 11}
    api.write(reply(100))
    (found,) = json.loads(fleetview("--read-only", "turns", "--json").stdout)
    assert (found["usage"]["output"], totals(read_only=True)) == (110, {"team-a": 111})
    assert sql(fleetview.ledger, "SELECT sum(output) FROM usage_sums") == [(11,)]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_run_with_no_pane_is_counted_with_its_subagent(sim, fleetview, tmux, agent):
    fleetview.configure(f'[[credentials]]\nname = "cron"\nagent = "{agent}"\nfolder = "{sim.folder(agent)}"\n')
    headless = "-p" if agent == "claude" else "exec"
    fleetview.start("run", agent, headless, "go #delegate", env=sim.environment(), cwd=sim.project).wait()
    (found,) = fleetview.json("turns", "--extended")
    with fleet_of(tmux) as fleet:
        (spent,) = fleet.usage(Grouping.CREDENTIAL)
    fresh = spent.usage.tokens - spent.usage.cache_read - spent.usage.output
    assert (spent.key, spent.turns, fresh) == ("cron", 1, 1200 * (found["steps"] + 1))
    assert found["usage"]["cost"] == pytest.approx(spent.usage.cost)


def test_status_never_imports_the_prices_itself_and_has_them_looked_up_once(tmux, fleetview, home, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    Scripted(tmux, "api").write(turn(1000, model="claude-haiku-4-5"))
    (home / "genai_prices.py").write_text("raise SystemExit('a module in the working folder was imported')")
    command = [sys.executable, "-P", "-X", "importtime", *fleetview.argv("status", "--json")[1:]]
    written = []
    for _ in range(2):
        result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=home)
        assert "genai_prices" not in result.stderr
        assert json.loads(result.stdout)["panes"][0]["turn"]["usage"]["cost"] == 0.005
        written.append((home / ".cache/fleetview/prices.json").stat().st_mtime_ns)
    assert written[0] == written[1]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[prices."mine"]\ninput = 3', "'mine': Object missing required field `output`"),
        (PRICE.format("mine").replace("= 1", "= -1"), "'mine': Expected `float` >= 0.0 - at `input`"),
        (PRICE.format("mine").replace("= 1", "= nan"), "'mine': Expected `float` >= 0.0 - at `input`"),
        (PRICE.format("mine").replace("= 2", '= "$2"'), "'mine': Expected `float`, got `str` - at `output`"),
        (PRICE.format("mine") + "cached = 1", "'mine': Object contains unknown field `cached`"),
        (PRICE.replace('"{}"', "gpt-5.4"), '`[prices."MODEL"]`'),
    ],
)
def test_a_bad_price_is_refused_with_its_model_and_its_field(fleetview, text, complaint):
    fleetview.configure(text)
    result = fleetview("status")
    assert (result.exit_code, complaint in result.stderr) == (2, True), result.stderr
