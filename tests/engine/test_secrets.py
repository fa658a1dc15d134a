"""A key is never stored or shown, whoever reads it and whenever. An ordinary word is never masked."""

import re
from pathlib import Path

import pytest

import fleetview as package
from tests.support.scripted import Scripted, answer, at_rest, prompt
from tests.support.stored import stored_text
from tests.support.waiting import wait_for

KEY = "Q7wErTy9uIoP3aSdFg5hJkLzXcVb8nM2"


def everything_written(fleetview, folder, pane="api"):
    fleetview("save-case", pane, folder / "case")
    fleetview("snapshot", folder / "console.txt")
    fleetview("snapshot", folder / "explain.txt", "--view", "explain")
    printed = [fleetview(*words).output for words in (["status", "--json"], ["turns"], ["explain", pane, "--blocks"])]
    files = [*folder.glob("*.txt"), *(folder / "case").iterdir()]
    assert len(files) > 5
    return "\n".join([*printed, stored_text(), *(file.read_text(errors="replace") for file in files)])


def printing(tmux, variable, key):
    api = Scripted(tmux, "api", at_rest("❯ show it", "", f"● It is {key} here."), env={variable: key})
    api.write(prompt("show it"), answer(f"It is {key} here."))
    return api


@pytest.mark.parametrize(
    ("variable", "key"), [("AWS_SECRET_ACCESS_KEY", f"/{KEY}"), ("github_token", KEY), ("OPENAI_API_KEY_2", KEY)]
)
def test_a_key_is_masked_whatever_its_variable_and_first_character(tmux, fleetview, tmp_path, variable, key):
    printing(tmux, variable, key)
    written = everything_written(fleetview, tmp_path)
    assert (KEY[4:16] in written, f"It is {'*' * len(key)} here." in written) == (False, True)


@pytest.mark.parametrize("was_seen_alive", [True, False])
def test_a_key_is_masked_after_its_agent_has_died(tmux, fleetview, tmp_path, was_seen_alive):
    api = printing(tmux, "ANTHROPIC_API_KEY", KEY)
    if was_seen_alive:
        fleetview.panes()
        tmux("set-environment", "-u", "-t", api.id, "ANTHROPIC_API_KEY")
    api.kill()
    written = everything_written(fleetview, tmp_path)
    assert (KEY[4:16] in written, f"It is {'*' * len(KEY)} here." in written) == (False, True)


@pytest.mark.parametrize(
    ("secret", "shown"), [(KEY, f"{KEY[:26]}…"), ("correct horse battery staple 7", "correct horse battery staple 7")]
)
def test_a_shortened_key_or_a_passphrase_is_masked_after_its_agent_has_died(tmux, fleetview, tmp_path, secret, shown):
    api = Scripted(tmux, "api", at_rest("❯ go", "", f"● Bash(curl -H {shown})"), env={"MY_TOKEN": secret}, bound=False)
    fleetview.panes()
    tmux("set-environment", "-u", "-t", api.id, "MY_TOKEN")
    api.kill()
    written = everything_written(fleetview, tmp_path)
    assert (secret[4:16] in written, "curl -H *******" in written) == (False, True)


def test_a_key_is_masked_after_its_holders_pane_has_closed(tmux, fleetview, tmp_path):
    holder = Scripted(tmux, "holder", env={"DEPLOY_TOKEN": KEY})
    printing(tmux, "UNRELATED", KEY)
    fleetview.panes()
    tmux("kill-pane", "-t", holder.id)
    fleetview.panes()
    assert KEY[4:16] not in everything_written(fleetview, tmp_path)


def test_an_answer_loses_passwords_and_keeps_the_values_of_settings(tmux, fleetview):
    secrets = {"DB_PASSWORD": "correct-horse-battery", "WEBHOOK_SECRET": f"https://hooks.example.com/T0A1/{KEY}"}
    settings = {"TOKEN_COUNTER_MODEL": "claude-opus-5-6", "GIT_CONFIG_KEY_0": "safe.directory"}
    variables = secrets | settings
    Scripted(tmux, "api", env=variables).write(prompt("go"), answer(" and ".join(variables.values())))
    expected = ["*" * len(secret) for secret in secrets.values()] + list(settings.values())
    assert fleetview("wait", "api").stdout == " and ".join(expected) + "\n"


def test_a_command_beside_a_watcher_masks_another_panes_key(tmux, fleetview, tmp_path):
    Scripted(tmux, "holder", env={"DEPLOY_TOKEN": KEY})
    printing(tmux, "UNRELATED", KEY)
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    assert KEY[4:16] not in everything_written(fleetview, tmp_path)


def test_a_key_in_a_shell_escape_a_title_or_an_operators_words_is_not_stored(tmux, fleetview, tmp_path):
    api = Scripted(tmux, "api", env={"ANTHROPIC_API_KEY": KEY})
    api.write(prompt("go"), answer("ok"), prompt(f"<bash-input>curl -H 'x-api-key: {KEY}' localhost</bash-input>"))
    fleetview.until("api", outcome="completed")
    tmux("select-pane", "-t", api.id, "-T", f"using {KEY}")
    sender = fleetview.start("send", "api", f"try {KEY}")
    wait_for(lambda: KEY.encode() in api.typed)
    fleetview("settle", "api", "--as", "failed", "--reason", f"{KEY} is wrong")
    fleetview("quarantine", "team-a", "--reason", f"{KEY} has leaked")
    sender.wait()
    assert KEY[4:16] not in everything_written(fleetview, tmp_path)


def test_one_panes_password_masks_no_ordinary_word_in_anothers_answer(tmux, fleetview):
    code = "def check(password):\n    return secret == password"
    Scripted(tmux, "db", env={"POSTGRES_PASSWORD": "mysecretpassword"})
    Scripted(tmux, "api").write(prompt("write it"), answer(code))
    assert fleetview("wait", "api").stdout == code + "\n"


def test_no_other_module_of_the_engine_reads_a_screen_or_a_transcript():
    reads = re.compile(
        r"import .*\bcapture\b(?! import)|capture-pane|\bagents?(\[.*\])?\.(read|page|excerpt|follow_up|count)\("
    )
    sources = Path(package.__file__).parent.glob("engine/**/*.py")
    assert [source.name for source in sources if reads.search(source.read_text())] == ["intake.py"]


@pytest.mark.parametrize("secret", [KEY, "correct horse battery staple 7"])
def test_a_prompt_with_a_secret_that_only_its_sender_knows_is_taken(tmux, fleetview, secret):
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)
    sender = fleetview.start("send", "api", f"use {secret}", "--wait", env={"DEPLOY_PASSWORD": secret})
    wait_for(lambda: api.typed.endswith(b"\r"))
    api.write(prompt(f"use {secret}"), answer(f"Used {secret}."))
    assert (sender.wait(), len(fleetview.json("turns"))) == (0, 1)
    if secret == KEY:
        assert sender.stdout.read() == f"Used {'*' * len(KEY)}.\n"
