"""Labelled screens, the proof that they give of every rule, and what must hold on any screen."""

import random
import re

import pytest
from msgspec import structs
from msgspec.structs import replace

from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.model.screen import Screen
from fleetview.core.screen.reader import near_misses, read_screen
from tests.agents.screens.cases import AGENTS, CASES, WORDINGS, facts, screen_of
from tests.agents.screens.painters import PAINTERS

LIMIT = "You've hit your session limit · resets 6am (UTC)"


def case(agent, name):
    return next(case.screen for case in CASES if (case.agent, case.name) == (agent, name))


def edited(screen, pattern, replacement):
    text, count = re.subn(pattern, replacement, "\n".join(screen.rows))
    assert count
    return screen_of(text, screen.title)


def painted(wording):
    painter = PAINTERS[wording.agent](80, random.Random(1))
    painter.prompt("Go on")
    painter.error(wording.text)
    return painter.screen()


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.agent}-{case.name}")
def test_a_labelled_screen(case):
    assert facts(read_screen(case.screen, load_rulebook(case.agent))) == case.expected


def test_every_frame_mark_and_rule_has_a_screen_that_needs_it():
    proved, listed = set(), set()
    for agent in AGENTS:
        rulebook = load_rulebook(agent)
        screens = [case.screen for case in CASES if case.agent == agent]
        screens += [painted(wording) for wording in WORDINGS if wording.agent == agent and wording.cause != "harmless"]
        readings = [facts(read_screen(screen, rulebook)) for screen in screens]
        for kind in ("frames", "marks", "rules"):
            entries = getattr(rulebook, kind)
            for entry in entries:
                listed.add(entry)  # a shared rule is one object, and one agent's screen proves it
                without = structs.replace(rulebook, **{kind: tuple(other for other in entries if other is not entry)})
                if any(facts(read_screen(one, without)) != known for one, known in zip(screens, readings, strict=True)):
                    proved.add(entry)
    assert sorted(entry.id for entry in listed - proved) == []


@pytest.mark.parametrize("agent", AGENTS)
def test_a_screen_that_no_rule_knows_is_unknown(agent):
    for text in ("", "Loading, one moment", "  1  fix the parser\n  2  fix the lexer\n~\n~"):
        assert read_screen(screen_of(text), load_rulebook(agent)).activity == "unknown"


@pytest.mark.parametrize("agent", PAINTERS)
def test_a_frame_above_a_shell_prompt_is_not_ready(agent):
    for shell in ("$", "me@host:~/shop$", "root@box:/#", "host%", "~/shop ❯"):
        rows = PAINTERS[agent](80, random.Random(1)).screen().rows
        assert read_screen(Screen(rows), load_rulebook(agent)).activity == "ready"
        assert read_screen(Screen((*rows, shell)), load_rulebook(agent)).activity == "unknown"


def test_the_row_points_at_the_notice_under_any_scrollback():
    rows = ("old output",) * 900 + case("claude", "limit").rows
    assert "hit your 5-hour limit" in rows[read_screen(Screen(rows), load_rulebook("claude")).row]


@pytest.mark.parametrize(
    ("agent", "name", "pattern", "replacement", "moves"),
    [
        ("claude", "killed", r"✽ Determining… \(2s · ↓ 80", "✶ Ebbing… (9m 3s · ↓ 99", False),
        ("claude", "killed", "● Running a command", "  Running a command", False),
        ("claude", "killed", " +◐ medium · /effort", "", False),
        ("claude", "killed", "\n❯\xa0?\n", "\n❯ a draft\n", False),
        ("claude", "killed", r"\$ ls", "$ pwd", True),
        ("claude", "queued", "all 42 tests", "all 43 tests", True),
        ("codex", "drop-retrying", r"◦ Reconnecting... 3/5 \(2s", "• Reconnecting... 4/5 (7s", False),
        ("gemini", "killed", r"⠼ Thinking... \(esc to cancel, 1s", "⠧ Pondering (esc to cancel, 8s", False),
        ("gemini", "killed", "README.md", "README.rst", True),
        ("pi", "quote-tool", r"Took 0\.2s", "Took 41.0s", False),
        ("opencode", "resumed", "1% used", "2% used", False),
    ],
)
def test_progress_moves_with_the_conversation_alone(agent, name, pattern, replacement, moves):
    before, rulebook = case(agent, name), load_rulebook(agent)
    after = edited(before, pattern, replacement)
    assert (read_screen(after, rulebook).progress != read_screen(before, rulebook).progress) is moves


@pytest.mark.parametrize("agent", PAINTERS)
@pytest.mark.parametrize("busy", [False, True])
def test_an_ordinary_screen_needs_no_colour(agent, busy):
    painter = PAINTERS[agent](100, random.Random(1))
    painter.prompt("Go on")
    painter.tool("cat log", LIMIT)
    painter.answer("The worker stopped overnight.")
    asked = []
    reading = read_screen(replace(painter.screen(busy=busy), coloured=asked.append), load_rulebook(agent))
    assert (reading.reply, asked) == ("The worker stopped overnight.", [])


@pytest.mark.parametrize(("typed", "draft"), [("␛[7mr␛[0;2mun the tests␛[0m", ""), ("␛[39mrun it␛[7m ␛[0m", "run it")])
def test_a_faint_suggestion_is_no_draft(typed, draft):
    screen = screen_of(f"{'─' * 40}\n❯\xa0{typed}\n{'─' * 40}\n  ? for shortcuts")
    assert read_screen(screen, load_rulebook("claude")).draft == draft


@pytest.mark.parametrize(
    ("typed", "draft"),
    [
        ("␛[4m␛[39mr␛[0m␛[38;5;103mun the tests", ""),
        ("␛[39mrun it␛[4m \u200b", "run it"),
        ("␛[4m␛[39mr␛[0mun it", "run it"),
    ],
)
def test_a_coloured_suggestion_is_no_draft(typed, draft):
    screen = screen_of(f"{'─' * 40}\n> {typed}\n{'─' * 40}\n  ? for shortcuts")
    assert read_screen(screen, load_rulebook("qwen")).draft == draft


def test_position_alone_decides_where_the_cli_runs_without_colour():
    screen = edited(case("claude", "limit-narrow"), "fix the parser", "␛[1mfix the parser␛[0m")
    assert read_screen(screen, load_rulebook("claude")).rule == "hit-your-limit"


@pytest.mark.parametrize(
    ("text", "row", "why"),
    [
        (f"❯ why\n  does it say {LIMIT}\n\n● No idea.", 1, "inside a prompt"),
        (f"● It said:\n\n  {LIMIT}", 2, "inside an answer"),
        (f"● Bash(cat log)\n  ⎿  {LIMIT}", 1, "inside a tool's output"),
        (f"␛[38;5;231m● {LIMIT}", 0, "inside an answer, by its colour"),
        (f"❯ go\n  ⎿  {LIMIT}\n\n❯ again\n\n● Done.", 1, "not the last word"),
        (f"❯ go\n  ⎿  {LIMIT}\n\n✽ Ebbing…", 1, "the turn is still running"),
        ("❯ go\n  ⎿  API Error: You've hit your limit of 5 per minute", 1, "vetoed by “per min”"),
    ],
)
def test_a_near_miss_says_why(text, row, why):
    assert ("hit-your-limit", row, why) in [
        (miss.rule, miss.row, miss.why) for miss in near_misses(screen_of(text), load_rulebook("claude"))
    ]


def test_the_rule_that_decided_is_no_near_miss():
    assert near_misses(screen_of(f"❯ go\n  ⎿  {LIMIT}"), load_rulebook("claude")) == ()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_torn_screen_never_raises(agent):
    rng, rulebook = random.Random(6), load_rulebook(agent)
    pool = [row for case in CASES for row in case.screen.rows] + ["\ud800", "\x00", "\t", "漢" * 90, "a\nb"]
    own = [case.screen.rows for case in CASES if case.agent == agent]
    for _ in range(150):
        rows = list(rng.choice(own))
        for _ in range(rng.randrange(6)):
            at = rng.randrange(len(rows) + 1)
            rows[at : at + rng.randrange(4)] = [rng.choice(pool)[rng.randrange(3) : rng.randrange(200)]]
        screen = screen_of("\n".join(rows) + rng.choice(["", "␛[31m"]))
        reading = read_screen(screen, rulebook)
        assert reading.row is None or 0 <= reading.row < len(screen.rows)
        assert all(0 <= miss.row < len(screen.rows) for miss in near_misses(screen, rulebook))
