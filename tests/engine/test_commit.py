"""What the watcher commits when operators, other watchers and its own faults get in between."""

import errno
import json
import os
import time
from uuid import uuid4

import pytest

from fleetview.agents.base import TranscriptError
from fleetview.core.model.ids import Ref
from tests.support.engine import fleet_of, monitor_of
from tests.support.scripted import Scripted, answer, as_bytes, asking, at_rest, at_work, limit, prompt, row, tool_step
from tests.support.waiting import wait_for

KEY = "made-up-Q7wErTy9uIoP3aSdFg5hJkLzXcVb8nM2"


def with_tokens(rows, tokens):
    rows[0]["message"]["usage"] = {"input_tokens": tokens - 100, "output_tokens": 100}
    return rows


def answers(fleetview):
    return [(turn["prompt"], turn["answer"]) for turn in sorted(fleetview.json("turns"), key=lambda turn: turn["id"])]


def test_a_forced_turn_with_a_running_subagent_stays_settled(tmux, fleetview):
    api, watch, call = Scripted(tmux, "api", at_work("❯ go")), fleetview.watch(), str(uuid4())
    task = {"type": "tool_use", "id": call, "name": "Task", "input": {"description": "dig"}}
    wait_for(lambda: watch.events)
    api.write(prompt("go"), [row("assistant", [task], "tool_use")])
    wait_for(lambda: fleetview.until("api", outcome="open")["turn"]["subagents"])
    assert fleetview.json("settle", "api", "--as", "failed")["outcome"] == "failed"

    api.write([row("user", [{"type": "tool_result", "tool_use_id": call, "content": "ok"}])], answer("Done."))
    turn = wait_for(lambda: (turn := fleetview.json("turns")[0])["late_answer"] and turn)
    wait_for(lambda: any(event["type"] == "turn_settled" for event in watch.events))
    told = [
        (event["turn"]["id"], event["turn"]["outcome"]) for event in watch.events if event["type"] == "turn_settled"
    ]
    assert (told, turn["outcome"], turn["forced"]) == ([("t1", "failed")], "failed", True)
    assert fleetview.panes()["api"]["diagnostics"] == []


def test_each_turns_tokens_reach_its_credential_once_however_it_settles(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ go"))
    fleetview.panes()
    api.write(prompt("one"), with_tokens(answer("1"), 200), prompt("go"), with_tokens(tool_step("Looking."), 1000))
    assert fleetview.json("credentials")[0]["tokens"] == 200
    assert fleetview.json("settle", "api", "--as", "failed")["tokens"] == 1000
    api.write(limit())
    assert (fleetview.quarantined(), fleetview.json("credentials")[0]["tokens"]) == (["team-a"], 1200)


@pytest.mark.parametrize("where", ["core.turns.step.apply_records", "ledger.turn_versions.Versions.add"])
@pytest.mark.parametrize("is_same_watcher", [True, False])
def test_a_step_that_fails_loses_no_record(tmux, fleetview, monkeypatch, where, is_same_watcher):
    api = Scripted(tmux, "api")
    with monitor_of(tmux) as monitor:
        monitor.refresh()
        api.write(prompt("go"), limit())
        with monkeypatch.context() as patch:
            patch.setattr(f"fleetview.{where}", lambda *_: 1 / 0)
            [pane] = monitor.refresh().panes
        assert (pane.state, "ZeroDivisionError" in pane.diagnostics[0]) == ("unknown", True)
        if is_same_watcher:
            assert monitor.refresh().panes[0].state == "exhausted"
    pane = fleetview.panes()["api"]
    assert (len(fleetview.json("turns")), fleetview.quarantined(), pane["diagnostics"]) == (1, ["team-a"], [])


@pytest.mark.parametrize("command", ["pick", "unquarantine"])
def test_a_named_key_is_quarantined_whoever_watches(sim, fleetview, monkeypatch, command):
    fleetview.configure('[[credentials]]\nname = "ci"\nagent = "claude"\nkey_variable = "CI_KEY"\n')
    watch = fleetview.watch()  # its environment has no CI_KEY
    pane = sim.start("claude", "api", env={"ANTHROPIC_API_KEY": KEY})
    wait_for(lambda: watch.events)
    sim.spend("claude")
    sim.say(pane, "hello")
    wait_for(fleetview.quarantined)

    monkeypatch.setenv("CI_KEY", KEY)
    if command == "pick":
        picked = fleetview("pick", "--agent", "claude")
        assert (picked.exit_code, picked.stdout, fleetview.quarantined()) == (3, "", ["ci"])
        assert (fleetview("send", "api", "go").exit_code, fleetview.panes()["api"]["credential"]) == (3, "ci")
    else:
        fleetview("unquarantine", "ci")
        monkeypatch.delenv("CI_KEY")
        fleetview.until("api", credential="ci")
        assert [(each["name"], each["quarantined"]) for each in fleetview.json("credentials")] == [("ci", False)]


def acknowledge(tmux, pane):
    with fleet_of(tmux) as fleet:
        fleet.acknowledge(Ref(pane.id))


@pytest.mark.parametrize("bound", [True, False])
def test_a_second_dialog_needs_the_operator_again(tmux, fleetview, bound):
    api = Scripted(tmux, "api", asking("❯ go"), bound=bound)
    if bound:
        api.write(prompt("go"), tool_step("Cleaning.", "rm -rf build"))
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    acknowledge(tmux, api)
    assert fleetview.until("api", state="needs_input")["needs_operator"] is False

    if bound:
        api.write(tool_step("Pushing.", "git push --force"))
    api.show([line.replace("rm -rf build", "git push --force") for line in asking("❯ go")])
    expected = "approve? Bash: git push --force" if bound else "Do you want to proceed?"
    wait_for(lambda: watch.events[1:] and watch.events[-1]["pane"]["reason"] == expected)
    assert fleetview.panes()["api"]["needs_operator"] is True


def test_moving_among_a_dialogs_choices_makes_no_new_dialog(tmux, fleetview):
    api = Scripted(tmux, "api", asking("❯ go"), bound=False)
    acknowledge(tmux, api)
    api.show([line.replace("❯ 1.", "  1.").replace("  2. No", "❯ 2. No, and say why") for line in asking("❯ go")])
    assert fleetview.until("api", state="needs_input")["needs_operator"] is False


def test_a_failing_disk_under_one_agent_stops_no_other(tmux, fleetview, monkeypatch):
    bad, good = Scripted(tmux, "bad", at_work("❯ go")), Scripted(tmux, "good")
    bad.write(prompt("go"))
    fleetview.panes()
    good.write(prompt("go"), answer("Good."))

    def stat(path, *arguments, real=os.stat, **options):
        if str(path) == str(bad.transcript) or str(path).endswith(".git"):
            raise OSError(errno.EIO, "Input/output error")
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", stat)
        panes = fleetview.panes()
    assert (panes["good"]["turn"]["answer"], panes["bad"]["turn"]["outcome"]) == ("Good.", "open")
    assert any("Input/output error" in diagnostic for diagnostic in panes["bad"]["diagnostics"])


def test_an_acknowledgement_lasts_only_for_the_state_that_was_seen(tmux, fleetview):
    api = Scripted(tmux, "api", asking("❯ go"))
    api.write(prompt("go"), tool_step("Cleaning."))
    acknowledge(tmux, api)
    assert [fleetview.panes()["api"]["needs_operator"] for _ in range(2)] == [False, False]
    api.show(at_work("❯ go"))
    fleetview.until("api", state="working")
    api.show(asking("❯ go"))
    assert fleetview.until("api", state="needs_input")["needs_operator"] is True


def test_a_dead_agent_does_not_claim_its_successors_turns(tmux, fleetview):
    """The successor's transcript is not read in the pass in which the dead agent's is."""
    old = Scripted(tmux, "old", at_rest("❯ one"))
    old.write(prompt("one"), answer("1"))
    fleetview.panes()
    old.kill()
    new = Scripted(tmux, "new", credential="team-b", bound=False)
    tmux("set", "-p", "-t", new.id, "@fleetview-transcript", old.transcript)
    with monitor_of(tmux) as monitor:
        monitor.refresh()
        old.write(prompt("two"), limit())
        read = monitor.context.intake.read

        def read_for_the_dead_only(run, *arguments):
            if run.pane == new.id:
                raise TranscriptError("not in this pass")
            return read(run, *arguments)

        monitor.context.intake.read = read_for_the_dead_only
        monitor.refresh()
    turns = fleetview.json("turns")
    assert [(turn["name"], turn["prompt"]) for turn in turns] == [("old", "one"), ("new", "two")]
    assert fleetview.quarantined() == ["team-b"]


def test_a_limit_that_follows_a_good_turn_quarantines_although_the_clock_was_set_back(tmux, fleetview):
    api = Scripted(tmux, "api")
    fleetview.panes()
    ahead = time.time() + 60
    api.write(prompt("one", at=ahead), [row("assistant", [{"type": "text", "text": "1"}], "end_turn", at=ahead + 1)])
    api.write([row("system", subtype="turn_duration", at=ahead + 1)])
    fleetview.until("api", outcome="completed")
    api.write(prompt("two"), limit())
    assert fleetview.quarantined() == ["team-a"]
    api.write(prompt("three"), answer("3"))
    assert fleetview.quarantined() == []


@pytest.mark.parametrize("earlier", ["a good turn", "a release"])
def test_evidence_from_before_the_clock_was_set_back_hides_no_later_limit(tmux, fleetview, monkeypatch, earlier):
    """The limit is another pane's, and is read when the clock has passed the earlier evidence again."""
    real_time, real_monotonic = time.time, time.monotonic
    good, spent = Scripted(tmux, "good"), Scripted(tmux, "spent")
    monkeypatch.setattr(time, "time", lambda: real_time() + 60)
    fleetview.panes()
    if earlier == "a release":
        fleetview("unquarantine", "team-a")
    else:
        good.write(prompt("one", at=time.time()), answer("1"))
        fleetview.until("good", outcome="completed")

    spent.write(prompt("two"), limit())  # by the real clock, which is a minute behind
    monkeypatch.setattr(time, "time", lambda: real_time() + 90)
    monkeypatch.setattr(time, "monotonic", lambda: real_monotonic() + 92)
    assert fleetview.quarantined() == ["team-a"]


def torn(rows):
    return json.dumps(rows[0]).encode()[:60]


@pytest.mark.parametrize(
    ("lost", "second_prompt"),
    [
        (torn(answer("One.")) + as_bytes(prompt("two")), "two"),
        (torn(answer("One.")) + b"\n" + as_bytes(prompt("two")), "two"),
        (torn(prompt("two")) + b"\n", ""),
        (b"\0" * 300 + b"\n", ""),
    ],
    ids=["glued", "on its own line", "the prompt itself", "zeros"],
)
def test_no_turn_gets_the_answer_that_follows_a_torn_row(tmux, fleetview, lost, second_prompt):
    api = Scripted(tmux, "api", at_work("❯ one"))
    api.write(prompt("one"), tool_step("Looking."))
    fleetview.until("api", outcome="open")
    with api.transcript.open("ab") as file:
        file.write(lost)
    api.write(answer("Two."))
    assert answers(fleetview) == [("one", None), (second_prompt, "Two.")]


@pytest.mark.parametrize("how", ["deleted", "replaced", "emptied"])
def test_no_turn_gets_the_answer_that_follows_the_loss_of_its_transcript(tmux, fleetview, how):
    api = Scripted(tmux, "api", at_work("❯ one"))
    api.write(prompt("one"), tool_step("Looking."))
    fleetview.until("api", outcome="open")
    api.show(at_work("❯ two"))
    if how == "deleted":
        api.transcript.unlink()
        fleetview.panes()
        api.write(answer("Two."))
    elif how == "replaced":
        (other := api.transcript.with_suffix(".new")).write_bytes(as_bytes(answer("Two.")))
        other.replace(api.transcript)
    else:
        api.transcript.write_bytes(as_bytes(answer("Two.")))
    wait_for(lambda: fleetview.json("turns")[0]["outcome"] != "open")
    assert answers(fleetview)[0] == ("one", None)


@pytest.mark.parametrize(
    ("screen", "first_answer"),
    [
        (["❯ one", "", "● One."], "One."),
        (["❯ one", "", "● One.", "", "❯ two", "", "● Two."], "One."),
        (["❯ two", "", "● Two."], None),
    ],
)
def test_without_its_transcript_a_turn_takes_only_the_reply_below_its_own_prompt(tmux, fleetview, screen, first_answer):
    fleetview.configure("[timers]\ngrace = 1.5")
    api = Scripted(tmux, "api", at_work("❯ one"))
    api.write(prompt("one"), tool_step("Looking."))
    fleetview.until("api", outcome="open")
    api.transcript.unlink()
    api.show(at_rest(*screen))
    wait_for(lambda: fleetview.json("turns")[0]["outcome"] != "open")
    assert answers(fleetview)[0] == ("one", first_answer)


def test_a_users_rule_that_never_ends_is_switched_off_and_named(tmux, fleetview):
    Scripted(
        tmux, "api", at_rest("❯ go", "  ⎿  API Error: " + "the quota is going " * 30 + "! quota gone"), bound=False
    )
    (rules := fleetview.configure("").parent / "rules").mkdir()
    (rules / "claude.toml").write_text(
        "[[rule]]\nid = 'endless'\nmatch = '((\\w+ ?)+)+\\2 quota gone'\ncause = 'spent'"
    )
    pane = fleetview.panes()["api"]
    assert (pane["state"], "endless" in pane["diagnostics"][0], "claude.toml" in pane["diagnostics"][0]) == (
        "error",
        True,
        True,
    )
