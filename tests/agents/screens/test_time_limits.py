"""A user's pattern that backtracks without end is switched off and named. Every other keeps its meaning."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC

import psutil
import pytest

from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.model.enums import Cause
from fleetview.core.model.values import Fault
from fleetview.core.screen.reader import classify, near_misses, read_screen, screen_parts
from fleetview.host import regex_timer
from fleetview.settings.paths import settings_folder
from fleetview.settings.rules import Rules
from tests.agents.screens.cases import screen_of
from tests.support.processes import living

LETTERS = "a" * 60 + "!"
LINE = "─" * 30
SCREEN = screen_of(f"❯ {LETTERS}\n\n∷ API Error: Overloaded {LETTERS}\n\n{LINE}\n❯ {LETTERS}\n{LINE}\n  {LETTERS}")
ENDLESS = r".*?(?:a+)+b"


def rules_with(text):
    path = settings_folder() / "rules/claude.toml"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    rules = Rules()
    rules.check()
    return rules, path


def rule(match):
    return f"[[rule]]\nid = 'mine'\nmatch = '{match}'\ncause = 'spent'\n"


def worker():
    regex_timer.ProcessorTimeLimit("").allows(re.compile("a+"), "search", "a")
    return living(psutil.Process().children(), lambda child: "regex_worker" in " ".join(child.cmdline()))[0]


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        (rule(r"(\w+ ?)+ quota gone"), "rule 'mine': match"),
        (rule(r"(a|aa)+$"), "rule 'mine': match"),
        (rule(r"(a*)*\1b"), "rule 'mine': match"),
        (rule("a?" * 50 + "a" * 50 + "b"), "rule 'mine': match"),
        (rule("(?:a|.)" * 50 + "#"), "rule 'mine': match"),
        (rule(".*" * 12 + "#"), "rule 'mine': match"),
        (rule("overloaded") + f"unless = ['x', '{ENDLESS}']", "rule 'mine': unless"),
        (rule("") + f"regions = ['box']\nactivity = 'busy'\ngiven = '{ENDLESS}'", "rule 'mine': given"),
        (f"[[mark]]\nid = 'mine'\nregion = 'tool'\nshape = '{ENDLESS}'", "mark 'mine': shape"),
        (f"[[frame]]\nid = 'mine'\nshape = '(?P<box>{ENDLESS})'", "frame 'mine': shape"),
        (f"[fragments]\nspinner-sign = '{ENDLESS}'", None),
        (f"[layout]\nplaceholder = '{ENDLESS}'", "layout: placeholder"),
        (f"[layout]\nborder = '{ENDLESS}'", "layout: border"),
        (f"[layout]\nsidebar = '{ENDLESS}'", "layout: sidebar"),
        (f"[layout]\noverlay = '(?P<overlay>{ENDLESS})'", "layout: overlay"),
        (f"[layout]\nmodel = '(?P<model>{ENDLESS})'", "layout: model"),
    ],
)
def test_an_endless_pattern_is_named_and_the_screen_is_read_without_it(text, origin):
    rules, path = rules_with(text)
    assert rules.problems("claude") == ()
    with ThreadPoolExecutor() as threads:
        readings = list(threads.map(read_screen, [SCREEN] * 3, [rules.of("claude")] * 3))
    assert readings == [read_screen(SCREEN, load_rulebook("claude"))] * 3
    origins = [origin] if origin else ["mark 'spinner-below-retry': shape", "mark 'spinner': shape"]
    assert [problem.partition(": the pattern")[0] for problem in rules.problems("claude")] == [
        f"{path}: {each}" for each in origins
    ]
    assert rules.problems("codex") == ()


@pytest.mark.parametrize("read", [near_misses, screen_parts, lambda _, rules: classify(f"Overloaded {LETTERS}", rules)])
def test_every_way_of_reading_is_bounded(read, load):
    rulebook = load(rule(ENDLESS))
    assert read(SCREEN, rulebook) == read(SCREEN, load_rulebook("claude"))
    assert len(rulebook.switched_off()) == 1


def test_the_users_other_rules_stay_in_force():
    rules, _ = rules_with(rule(ENDLESS) + "[[rule]]\nid = 'good'\nmatch = 'a+!'\ncause = 'login'")
    assert rules.interpret("claude", UTC, Fault(Cause.OTHER, LETTERS), 0).cause is Cause.LOGIN
    assert len(rules.problems("claude")) == 1


def test_a_pattern_that_is_always_nearly_too_slow_is_switched_off(monkeypatch):
    def time_taken(_worker, _regex, _operation, text, limit):
        return float(text) if float(text) < limit else None

    monkeypatch.setattr(regex_timer._Worker, "time", time_taken)
    limit = regex_timer.ProcessorTimeLimit("")
    now_and_then = ["0.2", *["0.001"] * 10] * 5
    assert all(limit.allows(None, "search", seconds) for seconds in now_and_then)
    assert [limit.allows(None, "search", "0.2") for _ in range(2)] == [True, False]


def test_time_in_which_a_pattern_could_not_run_does_not_count(load):
    rulebook = load(rule("a+!"))
    process = worker()
    process.suspend()
    with ThreadPoolExecutor() as threads:
        fault = threads.submit(classify, LETTERS, rulebook)
        time.sleep(2 * regex_timer.TIME_LIMIT)
        process.resume()
    assert (fault.result().cause, rulebook.switched_off()) == ("spent", ())


def test_a_worker_that_is_killed_is_replaced_and_no_rule_is_blamed(load):
    rulebook = load(rule("a+!"))
    os.kill(worker().pid, signal.SIGKILL)
    assert (classify(LETTERS, rulebook).cause, rulebook.switched_off()) == ("spent", ())


def test_plain_words_and_packaged_patterns_need_no_worker(load, monkeypatch):
    monkeypatch.delattr(regex_timer._Worker, "time")
    assert read_screen(SCREEN, load(rule("(?:over|under)loaded"))).rule == "mine"
