import re
from pathlib import Path

import pytest

from fleetview.agents import rulebooks
from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.model.errors import UsageError
from fleetview.core.screen.reader import classify, read_screen
from tests.agents.screens.cases import AGENTS, screen_of

DRY = "❯ go\n  ⎿  The well has run\n     dry until 3pm"


@pytest.mark.parametrize("agent", AGENTS)
def test_the_packaged_rules_pass_the_checks_that_a_users_get(agent, load):
    package = Path(rulebooks.__file__).parent
    for path in (package / agent / "rules.toml", package / "wordings.toml", package / "fragments.toml"):
        assert [rule.id for rule in load(path.read_bytes(), agent).rules] == [r.id for r in load_rulebook(agent).rules]


def test_a_folder_without_the_file_changes_nothing(tmp_path):
    assert load_rulebook("codex", tmp_path / "none") == load_rulebook("codex")


@pytest.mark.parametrize("match", ["the well has run dry", r"\bThe\s+well +has run\sDRY\b", "the (?:well|tap) has"])
def test_a_new_wording_needs_three_lines(load, match):
    rulebook = load(f"\ufeff[[rule]]\r\nid = 'dry'\r\nmatch = '{match}'\r\ncause = 'spent'\r\n")
    reading = read_screen(screen_of(DRY), rulebook)
    assert (reading.rule, reading.fault.cause, reading.fault.text) == ("dry", "spent", "The well has run dry until 3pm")
    assert read_screen(screen_of(DRY), load_rulebook("claude")).fault is None


def test_a_new_rule_outranks_the_packaged_ones(load):
    rulebook = load("[[rule]]\nid = 'mine'\nmatch = 'overloaded'\ncause = 'doubtful'")
    assert classify("Overloaded", rulebook).cause == "doubtful"


def test_an_override_keeps_the_keys_that_it_leaves_out(load):
    rulebook = load("[[rule]]\nid = 'no-credit'\ncause = 'doubtful'")
    assert classify("Credit balance is too low", rulebook).cause == "doubtful"


def test_a_rule_can_be_switched_off(load):
    assert classify("Credit balance is too low", load("[[rule]]\nid = 'no-credit'\nenabled = false")) is None


def test_a_mark_teaches_an_unknown_program_its_errors(load):
    rulebook = load("[[mark]]\nid = 'fatal'\nregion = 'error'\nshape = 'FATAL: '", "generic")
    assert read_screen(screen_of("> go\nFATAL: Insufficient balance"), rulebook).fault.cause == "spent"


def test_a_shape_can_use_fragments_and_comments(load):
    shape = "'''\n(?# a (?&comment )\n  (?&below-blank-row)(?&level){2}\n  (?# another )\n  :[ ]'''"
    text = f"[fragments]\nlevel = 'E|(?&fatal)'\nfatal = 'F'\n[[mark]]\nid = 'x'\nregion = 'error'\nshape = {shape}"
    rulebook = load(text, "generic")
    assert read_screen(screen_of("> go\n\nEF: Insufficient balance"), rulebook).fault.text == "Insufficient balance"
    assert read_screen(screen_of("> go\n\nE: Insufficient balance"), rulebook).fault is None


def test_a_changed_fragment_changes_the_packaged_shapes_for_that_user_alone(load):
    screen = screen_of("❯ go\n\n◆ Done.")
    assert read_screen(screen, load("[fragments]\nbullet = '[●◆]'")).reply == "Done."
    assert read_screen(screen, load_rulebook("claude")).reply is None


@pytest.mark.parametrize("shape", [r"[(?&hook)]", r"[](?&hook)]", r"[^](?&x)]", r"(\(?&hook)", "# {hook} a{2} #"])
def test_what_only_looks_like_a_fragment_or_a_comment_keeps_its_meaning(load, shape):
    assert load(f"[layout]\nborder = '{shape}'").layout.border.source == shape


def test_the_examples_in_the_manual_load(load):
    manual = (Path(__file__).parents[3] / "docs/rules.md").read_text(encoding="utf-8")
    examples = re.findall(r"```toml\n# (?:\S+/)?(\w+)\.toml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for agent, text in examples:
        assert load(text, agent) != load_rulebook(agent)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[rule]\n", ["TOML", "line 1"]),
        (b"\xff\xfe", ["UTF-8"]),
        ("[[rules]]\nid = 'x'", ["`rules`", "expected one of layout, frame, mark, rule"]),
        ("[[rule]]\nmatch = 'x'", ["rule 1", "id: expected a name"]),
        ("[[rule]]\nid = 'x'\ncause = 'spent'", ["rule 'x'", "`match`"]),
        ("[[rule]]\nid = 'x'\nmatch = 'a'", ["rule 'x'", "activity, cause"]),
        ("[[rule]]\nid = 'x'\nmatch = '('\ncause = 'spent'", ["match: expected a regular expression"]),
        ("[[rule]]\nid = 'x'\nmatch = 3\ncause = 'spent'", ["match: expected a regular expression in quotes"]),
        ("[[rule]]\nid = 'x'\nmatch = 'a'\ncause = 'broke'", ["cause:", "expected one of spent, doubtful"]),
        ("[[rule]]\nid = 'login'\nregions = ['top']", ["regions:", "expected one of banner, prompt"]),
        ("[[rule]]\nid = 'login'\nveto = ['a']", ["`veto`", "unless"]),
        ("[[rule]]\nid = 'logn'\nenabled = false", ["rule 'logn'", "login"]),
        ("[[rule]]\nid = 'login'\nenabled = 'no'", ["enabled: expected true or false"]),
        ("[[mark]]\nid = 'x'\nregion = 'error'\nshape = '(a)'", ["shape: expected no capturing group"]),
        ("[[mark]]\nid = 'prompt'\nafter = ['anser']", ["after:", "'anser'"]),
        ("[layout]\nmodel = 'a'", ["model: expected a group"]),
        ("[[mark]]\nid = 'prompt'\nshape = '(?&bulet)'", ["mark 'prompt': shape:", "'bulet'", "bullet"]),
        ("[fragments]\nunused = '(?&nothing)'", ["fragments: unused:", "'nothing'"]),
        ("[fragments]\na = '(?&b)'\nb = 'x(?&a)'", ["fragments: a:", "a -> b -> a"]),
        ("[fragments]\nhook = '(?&hook)x'", ["fragments: hook:", "hook -> hook"]),
        ("[fragments]\nhook = '['", ["fragments: hook: expected a regular expression"]),
        ("[fragments]\nhook = 3", ["fragments: hook: expected a regular expression in quotes"]),
        ("[fragments]\n'a b' = 'x'", ["fragments: 'a b': expected a name"]),
        ("[fragments]\nhook = '(x)'", ["mark 'queued-prompt': shape: expected no capturing group"]),
        ("[fragments]\nf0 = 'x'\n" + "".join(f"f{n + 1} = '(?&f{n})(?&f{n})'\n" for n in range(40)), ["at most"]),
    ],
)
def test_a_bad_file_is_named_with_its_key_and_what_was_expected(load, tmp_path, text, words):
    with pytest.raises(UsageError) as caught:
        load(text)
    assert all(word in str(caught.value) for word in [str(tmp_path / "claude.toml"), *words]), caught.value


def test_an_unknown_agent_is_refused_with_the_known_ones():
    with pytest.raises(UsageError, match="claude, codex"):
        load_rulebook("cluade")
