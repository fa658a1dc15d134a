"""From a real pane and a real file to what the commands say."""

import time

import pytest

from tests.support.scripted import (
    LIMIT,
    Scripted,
    answer,
    asking,
    at_rest,
    at_work,
    failure,
    limit,
    prompt,
    row,
    tool_step,
)
from tests.support.waiting import wait_for

BANNER = ["╭──────────────────────────╮", "│ ✻ Welcome to Claude Code │", "╰──────────────────────────╯", ""]


def test_a_limit_with_no_reply_marker_is_exhausted_and_quarantines_at_the_first_command(tmux, fleetview):
    Scripted(tmux, "api", at_rest(*BANNER, "❯ fix the parser", f"  ⎿  {LIMIT}"), bound=False)
    status = fleetview.json("status")
    (pane,), (credential,) = status["panes"], status["credentials"]
    assert (pane["state"], pane["turn"]["outcome"], pane["turn"]["source"]) == (
        "exhausted",
        "backend_exhausted",
        "screen",
    )
    assert (credential["quarantined"], credential["by"], credential["until_is_guess"]) == (True, "watcher", False)


def test_a_backend_error_carries_the_panes_text_and_does_not_quarantine(tmux, fleetview):
    Scripted(
        tmux, "api", at_rest(*BANNER, "❯ fix the parser", "  ⎿  API Error: 500 Internal server error"), bound=False
    )
    turn = fleetview.until("api", state="error", outcome="backend_error")["turn"]
    assert "fix the parser" in turn["partial"]
    assert "500 Internal server error" in turn["error"]
    assert fleetview.quarantined() == []


@pytest.mark.parametrize(
    "rows",
    [
        ["❯ hi", "", "● Hi! Ready when you are."],
        [f"❯ why do I get {LIMIT}", "", "● Your allowance is spent."],
        ["❯ what does it print?", "", "● It prints this:", "", f"  {LIMIT}"],
        ["❯ show the log", "", "● Bash(cat log)", "  ⎿  yesterday:", f"     {LIMIT}", "", "● That is all."],
    ],
)
def test_an_ordinary_answer_or_a_quoted_limit_changes_nothing(tmux, fleetview, rows):
    Scripted(tmux, "api", at_rest(*BANNER, *rows), bound=False)
    assert [(pane["state"], pane["turn"]) for pane in fleetview.panes().values()] == [("idle", None)]
    assert fleetview.quarantined() == []


def test_only_the_final_answer_completes_and_it_does_so_once(tmux, fleetview):
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)
    api.write(prompt("fix it"), tool_step("Let me look."))
    api.show(at_rest("❯ fix it", "", "● Let me look."))
    fleetview.until("api", state="working", reason="running Bash: ls")

    api.write(answer("Fixed."))
    assert fleetview.until("api", state="idle")["turn"]["answer"] == "Fixed."
    api.write(prompt("and now?"))
    wait_for(lambda: sum(event["type"] == "turn_started" for event in watch.events) == 2)
    assert [event["turn"]["answer"] for event in watch.events if event["type"] == "turn_settled"] == ["Fixed."]
    assert (numbers := [event["seq"] for event in watch.events]) == sorted(set(numbers))


def test_a_dialog_names_the_command_from_the_transcript(tmux, fleetview):
    api = Scripted(tmux, "api", asking("❯ clean up"))
    api.write(prompt("clean up"), tool_step("Cleaning.", "rm -rf build dist"))
    fleetview.until("api", state="needs_input", reason="approve? Bash: rm -rf build dist", needs_operator=True)


def test_turns_that_ended_while_nothing_watched_are_recorded(tmux, fleetview):
    api = Scripted(tmux, "api")
    fleetview.panes()
    api.write(prompt("one"), answer("1"), prompt("two"), tool_step("Half."), failure("API Error: 529"))
    api.write(prompt("three"), [row("system", subtype="turn_duration")])
    told = [(turn["outcome"], turn["answer"] or turn["partial"]) for turn in fleetview.json("turns")]
    assert told == [("completed", "1"), ("backend_error", "Half."), ("empty_result", None)]


def test_a_turn_settles_from_its_transcript_when_its_pane_is_lost(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ fix it"))
    api.write(prompt("fix it"))
    fleetview.until("api", state="working")
    api.write(answer("Fixed."))
    tmux("kill-pane", "-t", api.id)
    assert fleetview.panes() == {}
    assert [turn["answer"] for turn in fleetview.json("turns", "api")] == ["Fixed."]
    assert fleetview("wait", "api").stdout == "Fixed.\n"


def test_a_killed_agent_is_dead_although_its_screen_says_working(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ fix it"))
    api.write(prompt("fix it"))
    fleetview.until("api", state="working")
    api.kill()
    turn = fleetview.until("api", state="dead", outcome="worker_exited", needs_operator=True)["turn"]
    assert turn["diagnostics"] == ["WORKER_EXITED_WITHOUT_RESULT"]


def test_timers_run_on_from_one_command_to_the_next(tmux, fleetview):
    fleetview.configure("[timers]\ngrace = 0.5\nstall = 0.5")
    Scripted(tmux, "hung", at_work("❯ fix it")).write(prompt("fix it"))
    Scripted(tmux, "mute", at_rest("❯ fix it")).write(prompt("fix it"))
    assert fleetview.panes()["mute"]["turn"]["outcome"] == "open"
    fleetview.until("hung", state="stalled", outcome="open")
    fleetview.until("mute", state="error", outcome="empty_result")


def test_a_screen_alone_gives_a_turn_and_its_reply(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ fix it"), bound=False)
    fleetview.until("api", state="working", outcome="open", transcript=None)
    api.show(at_rest("❯ fix it", "", "● Fixed.", "", "✻ Worked for 2s"))
    turn = fleetview.until("api", outcome="completed")["turn"]
    assert (turn["prompt"], turn["answer"], turn["source"]) == ("fix it", "Fixed.", "screen")


@pytest.mark.parametrize("bound", [True, False])
def test_a_release_sticks_until_the_next_limit(tmux, fleetview, bound):
    api = Scripted(tmux, "api", at_rest("❯ fix it", f"  ⎿  {LIMIT}"), bound=bound)
    api.write(prompt("fix it"), limit())
    assert fleetview.quarantined() == ["team-a"]

    assert fleetview("unquarantine", "team-a").exit_code == 0
    tmux("resize-window", "-t", api.id, "-x", 101)
    assert [fleetview.quarantined() for _ in range(3)] == [[], [], []]

    api.write(prompt("try again"), limit())
    api.show(at_rest("❯ fix it", f"  ⎿  {LIMIT}", "", "❯ try again", f"  ⎿  {LIMIT}"))
    assert fleetview.quarantined() == ["team-a"]
    assert len(fleetview.json("turns")) == 2


def test_a_limit_from_before_the_process_or_before_a_good_turn_is_history(tmux, fleetview):
    earlier = time.time() - 600
    Scripted(tmux, "resumed", at_rest("❯ go", f"  ⎿  {LIMIT}")).write(prompt("go", at=earlier), limit(at=earlier + 1))
    spent, well = Scripted(tmux, "spent", credential="team-b"), Scripted(tmux, "well", credential="team-b")
    spent.write(prompt("go"), limit())
    well.write(prompt("go", at=time.time() + 0.01), answer("Done."))
    assert {name: pane["state"] for name, pane in fleetview.panes().items()} == {
        "resumed": "idle",
        "spent": "exhausted",
        "well": "idle",
    }
    assert [event for event in fleetview.json("credentials") if event["quarantined"]] == []


def test_a_quarantine_ends_by_itself_at_the_reset(tmux, fleetview):
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)
    api.write(prompt("go"), limit(quotaLimits={"status": "rejected", "resetsAt": int(time.time()) + 5}))
    wait_for(lambda: [e["type"] for e in watch.events if "credential" in e] == ["quarantined", "unquarantined"])
    fleetview.until("api", state="exhausted", reason="the limit has reset; it needs a prompt to go on")


def test_a_second_force_settle_is_refused_and_no_key_is_sent(tmux, fleetview):
    api, watch = Scripted(tmux, "api", at_work("❯ fix it")), fleetview.watch()
    api.write(prompt("fix it"))
    wait_for(lambda: watch.events)
    fleetview.until("api", outcome="open")
    turn = fleetview.json("settle", "api", "--as", "failed", "--reason", "hung")
    assert (turn["outcome"], turn["forced"], turn["source"], turn["forced_reason"]) == (
        "failed",
        True,
        "operator",
        "hung",
    )

    again = fleetview("settle", turn["id"], "--as", "completed")
    assert (again.exit_code, "already settled as failed" in again.stderr) == (1, True)
    api.write(answer("Late."))
    wait_for(lambda: fleetview.json("turns")[0]["late_answer"] == "Late.")
    assert (fleetview("wait", turn["id"]).exit_code, api.typed) == (17, b"")


def test_a_copied_turn_counts_once(tmux, fleetview):
    first, fork = Scripted(tmux, "first"), Scripted(tmux, "fork")
    shared = [*prompt("go"), *answer("Done.")]
    for pane in (first, fork):
        pane.write(shared)
    panes = fleetview.panes()
    assert panes["first"]["turn"] == panes["fork"]["turn"]
    assert len(fleetview.json("turns")) == 1


def test_a_key_that_an_agent_prints_is_never_stored_or_shown(tmux, fleetview, tmp_path):
    key = "made-up-Q7wErTy9uIoP3aSdFg5hJkLzXcVb8nM2"
    api = Scripted(
        tmux,
        "api",
        at_rest(f"❯ use {key}", f"  ⎿  Invalid API key {key}"),
        credential=None,
        env={"ANTHROPIC_API_KEY": key},
    )
    api.write(
        prompt(f"use {key}"),
        tool_step(f"Using {key}.", f"echo {key}"),
        failure(f"Invalid API key {key}", "authentication_failed"),
    )
    assert fleetview.until("api", state="error")["credential"].startswith("claude-key-")
    printed = [
        fleetview(*words).output
        for words in (["status", "--json"], ["turns", "--json"], ["explain", "api"], ["doctor"])
    ]
    fleetview("snapshot", tmp_path / "shot.txt")
    fleetview("save-case", "api", tmp_path / "case")
    files = [tmp_path / "shot.txt", *(tmp_path / "case").iterdir(), *fleetview.ledger.parent.glob("*.*")]
    assert "Invalid API key" in (tmp_path / "shot.txt").read_text()
    assert key[8:] not in "".join(printed) + "".join(path.read_text(errors="replace") for path in files)


@pytest.mark.parametrize("bound", [True, False])
def test_a_limit_that_comes_after_a_force_settle_still_quarantines(tmux, fleetview, bound):
    api = Scripted(tmux, "api", at_work("❯ fix it"), bound=bound)
    api.write(prompt("fix it"))
    fleetview("settle", "api", "--as", "completed")
    api.write(limit())
    api.show(at_rest("❯ fix it", f"  ⎿  {LIMIT}"))
    assert fleetview.quarantined() == ["team-a"]
    assert [turn["outcome"] for turn in fleetview.json("turns")] == ["completed", "backend_exhausted"][: 2 - bound]


@pytest.mark.parametrize(("was_watched", "expected"), [(True, ["1", "2"]), (False, ["2"])])
def test_an_agent_that_starts_on_a_watched_server_has_all_its_turns_recorded(tmux, fleetview, was_watched, expected):
    if was_watched:
        fleetview.panes()
    Scripted(tmux, "api").write(
        prompt("old", at=time.time() - 60), answer("0"), prompt("one"), answer("1"), prompt("two"), answer("2")
    )
    assert [turn["answer"] for turn in fleetview.json("turns")] == expected


def test_a_queued_prompt_on_the_screen_alone_is_a_turn_of_its_own(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ first task"), bound=False)
    fleetview.until("api", outcome="open")
    api.show(at_work("❯ first task", "", "● Bash(ls)", "  ⎿  README.md", "", "❯ mind the tests"))
    assert len(fleetview.json("turns")) == 1
    api.show(at_rest("❯ mind the tests", "", "● One.", "", "✻ Worked for 2s", "", "❯ second task", "", "● Two."))
    wait_for(lambda: [turn["answer"] for turn in fleetview.json("turns")] == ["One.", "Two."])


def test_a_named_transcript_that_is_missing_is_reported_and_bound_when_it_appears(tmux, fleetview):
    api = Scripted(tmux, "api")
    api.transcript.unlink()
    assert "does not exist" in fleetview.until("api", transcript=None)["diagnostics"][0]
    fleetview.watch()
    api.write(prompt("go"), answer("Done."))
    fleetview.until("api", outcome="completed", diagnostics=[])


def test_two_panes_that_write_one_conversation_are_told_so(tmux, fleetview):
    one, two = Scripted(tmux, "one"), Scripted(tmux, "two")
    tmux("set", "-p", "-t", two.id, "@fleetview-transcript", one.transcript)
    assert f"pane {one.id} has the same conversation" in fleetview.panes()["two"]["diagnostics"][0]
