"""Panes that show something else than an empty input box below their conversation, and what is said of them."""

from pathlib import Path

import pytest

from tests.support.scripted import RULE, Scripted, answer, at_rest, prompt, row

SURVEY = ["● How is Claude doing this session? (optional)", "  1: Bad    2: Fine   3: Good   0: Dismiss"]
ANSWERED = ["❯ go", "", "● Done.", "", "✻ Brewed for 4s"]


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ([*ANSWERED, "", RULE, "❯ Message @explorer…", RULE, "", "  ◯ main", "  ● explorer"], "choose main"),
        ([*ANSWERED, "", RULE, "  Showing detailed transcript · ctrl+o to toggle"], "Ctrl+O leads back"),
        (at_rest(*ANSWERED, draft="fix the parser"), "“fix the parser”. An interrupt or a rewind"),
    ],
    ids=["subagent", "transcript", "draft"],
)
def test_send_types_nothing_and_says_what_to_do(tmux, fleetview, rows, advice):
    api = Scripted(tmux, "api", rows)
    api.write(prompt("go"), answer("Done."))
    refused = fleetview("send", "api", "next")
    assert advice in refused.stderr
    assert (refused.exit_code, api.typed, len(fleetview.json("turns"))) == (1, b"", 1)


def test_a_survey_is_no_obstacle_and_the_timeout_ends_the_wait_for_a_receipt(tmux, fleetview):
    api = Scripted(tmux, "api", at_rest(*ANSWERED, "", *SURVEY))
    sent = fleetview("send", "api", "next", "--timeout", "1s")
    assert (b"next" in api.typed, sent.exit_code) == (True, 124)
    assert "no sign of turn" in sent.stderr


def test_status_lists_background_work_and_queued_prompts(tmux, fleetview):
    Scripted(tmux, "api", at_rest(*ANSWERED[:-1], "✻ Brewed for 4s · 2 shells still running"))
    Scripted(tmux, "web", at_rest("❯ go", "", "❯ then the docs", "  ⎿  Queued", "", "✽ Pondering…"))
    assert fleetview.until("api", state="idle")["background"] == "2 shells"
    assert fleetview.until("web", state="working")["queued"] == ["then the docs"]
    table = fleetview("status").stdout
    assert "[2 shells still running]" in table
    assert "[1 queued]" in table


def test_the_console_says_that_an_answer_was_rewound(tmux, fleetview):
    api = Scripted(tmux, "api", at_rest(*ANSWERED, draft="drop the tables"))
    api.write(prompt("go"), answer("Done."), prompt("drop the tables"), answer("They are gone."))
    fleetview.until("api", reason="cleared or rewound since its last turn")
    drawn = Path.home() / "console.txt"
    fleetview("snapshot", str(drawn), "--pane", "api", "--size", "170x40")
    assert "↶ The pane has been cleared or rewound" in drawn.read_text()
    assert "DONE" not in drawn.read_text().partition("Events")[0]


def test_only_doctor_speaks_of_unknown_bookkeeping(tmux, fleetview):
    api = Scripted(tmux, "api", at_rest(*ANSWERED))
    api.write(prompt("go"), [row("worktree-state"), row("bridge-session"), row("next-months-row")], answer("Done."))
    assert fleetview.until("api", outcome="completed")["diagnostics"] == []
    assert fleetview("status").stderr == ""
    assert "skipped 1 unknown transcript row." in fleetview("doctor").stdout


def test_a_transcript_in_an_unknown_format_gives_no_false_success(tmux, fleetview):
    api = Scripted(tmux, "api", at_rest("❯ go", "", "✽ Pondering…"))
    api.write([{"kind": "new", "number": number} for number in range(4)])
    fleetview.until("api", state="working")
    api.show(at_rest("❯ go", "", "● Provider error: the account has run dry", "", "✻ Brewed for 4s"))
    turn = fleetview.until("api", outcome="backend_error")["turn"]
    assert (turn["error"], fleetview.quarantined()) == ("Provider error: the account has run dry", [])
    assert "this release of the CLI is not understood" in fleetview("doctor").stdout
