"""What people and scripts see of the commands."""

import json
import sqlite3
import stat
import sys
import time
from contextlib import closing
from datetime import datetime

import pytest

from tests.support.scripted import LIMIT, Scripted, answer, asking, at_rest, at_work, failure, limit, prompt
from tests.support.waiting import wait_for

PANE = "id name target agent state reason credential model cwd session_id transcript resumes_at turn"
TURN = """id pane name agent credential model session_id transcript prompt outcome answer late_answer partial error
    source forced steps started_at settled_at diagnostics subagents"""
CREDENTIAL = "name quarantined suspect until until_is_guess model by reason panes"


def test_the_objects_have_their_promised_fields(tmux, fleetview):
    Scripted(tmux, "api").write(prompt("go"), answer("Done."))
    status = fleetview.json("status")
    pane = status["panes"][0]
    for promised, found in ((PANE, pane), (TURN, pane["turn"]), (CREDENTIAL, status["credentials"][0])):
        assert set(promised.split()) <= found.keys()
    assert datetime.fromisoformat(pane["turn"]["settled_at"]).utcoffset() is not None


def test_hostile_text_stays_text(tmux, fleetview):
    hostile = "\x1b]52;c;aGk=\x07 \x1b[2J \x9b \u202e [bold] #(date) '); DROP TABLE turns; --"
    api = Scripted(tmux, "api")
    api.write(prompt(hostile), answer(hostile))
    tmux("set", "-p", "-t", api.id, "@fleetview-name", "a\x1b[31m\u202e")
    for words in (["status"], ["turns"], ["turns", "--json"], ["wait", api.id], ["explain", api.id]):
        printed = fleetview(*words).output
        assert "[bold]" in printed
        assert not set(printed) & set("\x1b\x07\x9b\u202e")
    assert fleetview.json("turns")[0]["answer"] == hostile


def test_the_summary_is_one_short_line(tmux, fleetview):
    Scripted(tmux, "one", asking("❯ go"))
    Scripted(tmux, "two", at_work("❯ go"))
    assert fleetview("status", "--summary").stdout == "1 need you, 1 working\n"


def test_a_pane_is_found_by_id_name_or_target(tmux, fleetview):
    api = Scripted(tmux, "api")
    other = Scripted(tmux, "helper", beside=api)
    api.write(prompt("go"), answer("Mine."))
    tmux("rename-window", "-t", api.id, "main")
    assert {fleetview("wait", name).stdout for name in (api.id, "api", "API", "api:0.0", "=api:main.0")} == {"Mine.\n"}
    ambiguous = fleetview("wait", "api:0")
    assert (ambiguous.exit_code, f"helper ({other.id})" in ambiguous.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "nearest"),
    [
        (["turns", "revew"], "review"),
        (["explain", "rev"], "review"),
        (["quarantine", "tem-a"], "team-a"),
        (["pick", "--agent", "claud"], "claude"),
    ],
)
def test_an_unknown_name_is_refused_with_the_nearest(tmux, fleetview, words, nearest):
    Scripted(tmux, "review")
    refusal = fleetview(*words)
    assert (refusal.exit_code, f"the nearest: {nearest}" in refusal.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[timers]\ngrace = 'soon'", ["timers.grace", "Expected `float`"]),
        ("[timers]\ngrace = -1", ["timers.grace", "> 0"]),
        ("[timers]\ngrase = 1", ["grase", "grace"]),
        ("[timers", ["Expected ']'"]),
        ("[[credentials]]\nname = 'a'\nagent = 'claude'", ["credentials[0]", "`folder` or `key_variable`"]),
        ("[[credentials]]\nname = 'a'\nagent = 'claud'\nfolder = '~'", ["credentials[0]", "codex"]),
        ("[notifications]\non = ['done']", ["notifications.on[0]", "needs_input"]),
    ],
)
def test_bad_settings_name_the_file_the_key_and_what_was_expected(fleetview, text, told):
    path = fleetview.configure(text)
    refusal = fleetview("status")
    assert refusal.exit_code == 2
    assert [words for words in (str(path), *told) if words not in refusal.stderr] == []


def test_settings_as_windows_saves_them(fleetview, tmp_path):
    path = tmp_path / "My Settings.TOML"
    path.write_bytes("\ufeff[[credentials]]\r\nname = 'équipe'\r\nagent = 'Claude'\r\nfolder = '~'\r\n".encode())
    assert fleetview("--config", path, "pick", "--agent", "claude").stdout == "équipe\n"


def test_a_users_rule_needs_no_release(tmux, fleetview):
    Scripted(tmux, "api", at_rest("❯ go", "  ⎿  The team jar is empty"), bound=False)
    (rules := fleetview.configure("").parent / "rules").mkdir()
    (rules / "Claude.toml").write_text("[[rule]]\nid = 'jar'\nmatch = 'the team jar is empty'\ncause = 'spent'")
    assert fleetview.quarantined() == ["team-a"]
    (rules / "claud.toml").write_text("")
    assert (fleetview("status").exit_code, "claud.toml" in fleetview("status").stderr) == (2, True)


def test_an_operators_quarantine_says_who_why_and_until_when(tmux, fleetview):
    Scripted(tmux, "api")
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    benched = fleetview.json("quarantine", "team-a", "--for", "2h", "--reason", "billing")
    assert (benched["reason"], benched["by"] != "watcher") == ("billing", True)
    assert datetime.fromisoformat(benched["until"]).timestamp() == pytest.approx(time.time() + 7200, abs=60)
    fleetview("unquarantine", "team-a", "--reason", "paid")
    wait_for(lambda: [event.get("reason") for event in watch.events[1:]] == ["billing", "paid"])


def test_read_only_writes_nothing_forbids_actions_and_shows_stored_quarantines(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ go"))
    api.write(prompt("go"))
    assert fleetview.json("--read-only", "status")["panes"][0]["state"] == "working"
    assert not fleetview.ledger.parent.exists()

    fleetview("quarantine", "team-a")
    api.write(answer("Done."))
    before = fleetview.ledger.read_bytes()
    status = fleetview.json("--read-only", "status")
    assert (status["panes"][0]["turn"]["answer"], status["credentials"][0]["quarantined"]) == ("Done.", True)
    actions = (
        ["unquarantine", "team-a"],
        ["settle", "api", "--as", "failed"],
        ["send", "api", "hi"],
        ["interrupt", "api"],
        ["run", "claude"],
    )
    assert {fleetview("--read-only", *words).exit_code for words in actions} == {2}
    assert (fleetview.ledger.read_bytes(), api.typed) == (before, b"")


def test_only_the_user_can_read_the_ledger(tmux, fleetview):
    Scripted(tmux, "api")
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    paths = [fleetview.ledger.parent, *fleetview.ledger.parent.iterdir()]
    assert len(paths) == 4
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


def test_watch_resumes_after_an_event_and_misses_none(tmux, fleetview):
    api, first = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: first.events)
    first.terminate()
    first.wait()
    api.write(prompt("one"), answer("1"))
    second = fleetview.watch("--after", first.events[-1]["seq"])
    wait_for(lambda: len(second.events) >= 2)
    assert [event["type"] for event in first.events + second.events[:2]] == ["state", "turn_started", "turn_settled"]


def test_a_spent_account_is_one_notification_from_one_of_two_watchers_and_history_is_none(tmux, fleetview, tmp_path):
    heard, script = tmp_path / "heard", "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"
    fleetview.configure(
        f"[notifications]\ndebounce = 1.5\ncommand = {json.dumps([sys.executable, '-c', script, str(heard)])}"
    )
    Scripted(tmux, "old", credential="team-b").write(prompt("go"), failure("API Error: 500"))
    panes, watchers = [Scripted(tmux, f"p{number}") for number in range(4)], [fleetview.watch(), fleetview.watch()]
    wait_for(lambda: all(watcher.events for watcher in watchers))
    for pane in panes:
        pane.write(prompt("go"), limit())
    wait_for(heard.exists)
    panes[0].show(asking("❯ again"))
    wait_for(lambda: "needs_input" in heard.read_text())
    assert [json.loads(line)["type"] for line in heard.read_text().splitlines()] == ["quarantined", "state"]


def test_history_is_pruned_only_as_the_settings_say(tmux, fleetview):
    api = Scripted(tmux, "api")
    fleetview.panes()
    for days in (40, 35, 5):
        api.write(prompt(f"{days} days ago", at=time.time() - days * 86400), answer("Done."))
    assert [len(fleetview.json("turns")) for _ in range(2)] == [3, 3]
    fleetview.configure("[history]\nkeep_days = 30")
    assert [turn["prompt"] for turn in fleetview.json("turns")] == ["5 days ago"]
    with closing(sqlite3.connect(fleetview.ledger)) as ledger:
        assert ledger.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_explain_reads_saved_files_and_changes_nothing(fleetview, tmp_path):
    screen = tmp_path / "a screen.txt"
    rows = at_rest("❯ why: Credit balance is too low", "  ⎿  You've hit your limit · resets 3pm (Asia/Tokyo)")
    screen.write_bytes(("\ufeff" + "\r\n".join(rows)).encode())
    told = fleetview.json("explain", "--screen", screen, "--now", "2026-12-25T10:00:00+09:00")
    assert (told["agent"], told["state"], told["outcome"], told["quarantine"]) == (
        "claude",
        "exhausted",
        "backend_exhausted",
        True,
    )
    assert datetime.fromisoformat(told["reset_at"]) == datetime.fromisoformat("2026-12-25T15:00:00+09:00")
    assert [found["row"] for found in told["evidence"] if found["decided"]] == [2]
    assert 1 in [miss["row"] for miss in told["near_misses"]]
    assert not fleetview.ledger.parent.exists()


def test_a_saved_case_is_masked_holds_the_last_turn_and_scores(tmux, fleetview, tmp_path):
    api, case = Scripted(tmux, "api", at_rest("❯ use sk-made-up-0123456789abcdef", f"  ⎿  {LIMIT}")), tmp_path / "case"
    api.write(prompt("first"), answer("Private."), prompt("use sk-made-up-0123456789abcdef"), limit())
    assert fleetview("save-case", "api", case).exit_code == 0
    saved = "".join(path.read_text() for path in case.iterdir())
    assert [words for words in ("0123456789abcdef", "Private.", '"first"') if words in saved] == []
    assert fleetview("score", case).stdout == "1 of 1 right, 0 skipped\n"
    (case / "index.tsv").write_text("Case\tAgent\tState\r\n.\tclaude\tidle\r\n")
    assert (fleetview("score", case).exit_code, fleetview("save-case", "api", case).exit_code) == (1, 2)


def test_doctor_says_what_to_do(tmux, fleetview):
    Scripted(tmux, "remote", bound=False, credential=None)
    checkup = fleetview("doctor")
    assert (
        checkup.exit_code,
        "@fleetview-transcript" in checkup.stdout,
        "@fleetview-credential" in checkup.stdout,
    ) == (0, True, True)


def test_a_missing_tmux_gets_one_line(fleetview, monkeypatch, tmp_path):
    with monkeypatch.context() as without:
        without.setenv("PATH", str(tmp_path))
        refusals = [fleetview(command) for command in ("status", "demo")]
    assert {(one.exit_code, one.stderr.count("\n"), "install tmux" in one.stderr) for one in refusals} == {(1, 1, True)}


def test_completion_offers_the_commands(fleetview):
    assert "_FLEETVIEW_COMPLETE" in fleetview("completion", "zsh").stdout
    asking_bash = {"_FLEETVIEW_COMPLETE": "bash_complete", "COMP_WORDS": "fleetview unq", "COMP_CWORD": "1"}
    assert fleetview.start(env=asking_bash).stdout.read() == "plain,unquarantine\n"
