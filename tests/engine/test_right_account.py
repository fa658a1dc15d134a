"""A limit quarantines the credential that paid, or none. `run` starts an agent only on the one that it names."""

import json
import os
import tomllib

import psutil
import pytest

from fleetview.agents.registry import load_agents
from fleetview.core.model.errors import NoCredentialError
from fleetview.host.processes import Process
from tests.support.engine import fleet_of
from tests.support.launches import name_accounts
from tests.support.scripted import LIMIT, at_rest
from tests.support.stand_in import StandIn, install, shell_script

AT_LIMIT = at_rest("❯ fix the parser", f"  ⎿  {LIMIT}")
KEY = "sk-made-up-0123456789abcdef"


def name_key(fleetview, monkeypatch, agent):
    fleetview.configure(f"[[credentials]]\nname = 'ci'\nagent = '{agent}'\nkey_variable = 'CI_KEY'\n")
    monkeypatch.setenv("CI_KEY", KEY)


def plan(tmux, agent, *arguments):
    with fleet_of(tmux) as fleet:
        return fleet.plan_launch(agent, arguments)


@pytest.mark.parametrize("variable", ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK"])
def test_another_providers_limit_leaves_a_named_folder_healthy(sim, fleetview, variable):
    name_accounts(sim, fleetview, "claude", "a")
    (sim.project / "other.json").write_text(json.dumps({"env": {variable: "1"}}))
    sim.say(sim.start("claude", "api", args=["--settings=other.json"]), "#limit")
    pane = fleetview.until("api", outcome="backend_exhausted")
    assert fleetview.quarantined() == [pane["credential"]] != ["claude-a"]


def test_a_credential_in_doubt_is_not_quarantined_and_the_pane_says_why(sim, fleetview):
    name_accounts(sim, fleetview, "claude", "a")
    sim.say(sim.start("claude", "api", args=["--settings=gone.json"]), "#limit")
    fleetview.until("api", outcome="backend_exhausted", credential=None)
    assert fleetview.quarantined() == []
    assert "--settings names cannot be read" in fleetview("doctor").stdout


@pytest.mark.parametrize("client", ["ssh", "docker"])
@pytest.mark.parametrize("started_by", ["tmux", "a script", "a script with the agent's name"])
def test_an_agent_behind_a_client_does_not_pay_with_the_clients_login(tmux, fleetview, home, client, started_by):
    command = install(client)
    if started_by != "tmux":
        command = [shell_script("claude" if "name" in started_by else "remote", *command)]
    env = {"CLAUDE_CONFIG_DIR": home / "claude-a", "SCREEN": "\n".join(AT_LIMIT)}
    pane = tmux.spawn(*command, name="api", env=env)
    tmux.wait_to_show(pane, "shortcuts")
    if "name" not in started_by:
        tmux("set", "-p", "-t", pane, "@fleetview-agent", "claude")
    found = fleetview.until("api", outcome="backend_exhausted")
    assert (found["credential"], fleetview.quarantined()) == (None, [])
    assert "behind ssh or in a container" in found["diagnostics"][0]

    tmux("set", "-p", "-t", pane, "@fleetview-credential", "office")
    fleetview.until("api", credential="office", diagnostics=[])


def test_a_folder_in_a_container_is_not_this_machines(tmux, fleetview, monkeypatch):
    monkeypatch.setattr(Process, "sees_another", lambda *_: True)
    StandIn(tmux, "claude", rows=AT_LIMIT)
    fleetview.until("api", outcome="backend_exhausted", credential=None)


def test_pick_marks_a_key_that_run_cannot_use(sim, fleetview):
    sim.start("claude", "seen", env={"ANTHROPIC_API_KEY": KEY})
    name = fleetview.until("seen", state="idle")["credential"]
    picked = fleetview("pick")
    assert (picked.exit_code, picked.stdout) == (0, f"{name}\n")
    assert "only seen" in picked.stderr
    assert fleetview.json("pick")["runnable"] is False

    name_accounts(sim, fleetview, "claude", "b")
    assert fleetview("pick").stderr == ""
    assert fleetview.json("pick")["runnable"] is True


@pytest.mark.parametrize(
    "config", ["", 'model_provider = "proxy"\n[model_providers.proxy]\nrequires_openai_auth = true']
)
def test_codex_is_given_a_provider_that_reads_the_key(tmux, fleetview, home, monkeypatch, config):
    (home / ".codex").mkdir()
    (home / ".codex/auth.json").write_text('{"auth_mode": "chatgpt"}')
    (home / ".codex/config.toml").write_text(config)
    name_key(fleetview, monkeypatch, "codex")
    planned = plan(tmux, "codex", "--search")

    given = tomllib.loads("\n".join(word.removeprefix("--config=") for word in planned.argv[1:-1]))
    provider = given["model_providers"]["proxy" if config else given["model_provider"]]
    assert (planned.credential, planned.copied_variables) == ("ci", {provider["env_key"]: "CI_KEY"})
    assert KEY not in str(planned)
    assert load_agents()["codex"].without_key_arguments(planned.argv) == ("codex", "--search")


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("pi", ".pi/agent/auth.json", '{"anthropic": {"type": "oauth"}}'),
        ("gemini", ".gemini/settings.json", '{"security": {"auth": {"selectedType": "oauth-personal"}}}'),
        ("claude", ".claude/settings.json", '{"env": {"ANTHROPIC_AUTH_TOKEN": "another"}}'),
        ("codex", ".codex/config.toml", 'model_provider = "ollama"'),
    ],
)
def test_a_key_that_the_agent_would_ignore_is_refused(tmux, fleetview, home, monkeypatch, agent, file, text):
    name_key(fleetview, monkeypatch, agent)
    monkeypatch.chdir(home)
    assert plan(tmux, agent).credential == "ci"
    (home / file).parent.mkdir(parents=True)
    (home / file).write_text(text)
    with pytest.raises(NoCredentialError, match="would ignore the key"):
        plan(tmux, agent)


def test_run_names_the_credential_that_a_project_chooses_and_keeps_its_quarantine(sim, tmux, fleetview, monkeypatch):
    name_accounts(sim, fleetview, "claude", "a")
    (sim.project / ".claude").mkdir()
    (sim.project / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": KEY}}))
    monkeypatch.chdir(sim.project)
    sim.start("claude", "api")
    name = fleetview.until("api", state="idle")["credential"]
    assert plan(tmux, "claude").credential == name != "claude-a"
    fleetview("quarantine", name)
    with pytest.raises(NoCredentialError, match=f"would run on {name}, which is quarantined"):
        plan(tmux, "claude")


@pytest.mark.parametrize("named", ["link", "real/", ".claude", None])
def test_run_names_a_folder_letter_for_letter_as_its_agents_did(tmux, fleetview, home, named):
    (home / "real").mkdir()
    (home / "link").symlink_to("real")
    (home / ".claude").symlink_to("real")
    variable = named and f"{home}/{named}"
    StandIn(tmux, "claude", rows=at_rest(), env=named and {"CLAUDE_CONFIG_DIR": variable})
    fleetview.until("api", state="idle")
    assert plan(tmux, "claude").variables["CLAUDE_CONFIG_DIR"] == variable


@pytest.mark.parametrize("question", ["environ", "exe", "name", "cwd"])
def test_a_system_error_from_psutil_stops_nothing(tmux, fleetview, monkeypatch, question):
    def fail(_):
        raise SystemError("<built-in function> returned a result with an exception set")

    StandIn(tmux, "claude", rows=at_rest())
    monkeypatch.setattr(psutil.Process, question, fail)
    fleetview.until("api", state="idle")


def test_with_an_empty_environment_claude_is_bound_and_its_credential_is_in_doubt(sim, fleetview, monkeypatch):
    pane = sim.start("claude", "api")
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})
    sim.say(pane, "#limit")
    found = fleetview.until("api", outcome="backend_exhausted", credential=None)
    assert found["transcript"].startswith(str(sim.folder("claude")))
    assert "environment cannot be read" in found["diagnostics"][0]


def test_a_settings_file_that_was_filled_for_the_next_agent_names_no_credential(tmux, fleetview, home):
    shared = home / "shared.json"
    shared.write_text(json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": KEY}}))
    StandIn(tmux, "claude", "--settings", str(shared), rows=AT_LIMIT)
    later = shared.stat().st_mtime + 60
    os.utime(shared, (later, later))
    pane = fleetview.until("api", outcome="backend_exhausted", credential=None)
    assert "has changed since it started" in pane["diagnostics"][-1]
    assert fleetview.quarantined() == []


def test_a_running_gemini_is_not_taken_to_follow_its_settings(tmux, fleetview, home):
    settings = home / ".gemini/settings.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}}))
    composer = ["", " ⠧ Thinking... (esc to cancel, 3s)", "─" * 60, " >   Type your message", " ~/shop"]
    StandIn(tmux, "gemini", rows=[" > go", *composer], env={"GEMINI_API_KEY": KEY})
    assert fleetview.until("api", outcome="open")["credential"].startswith("gemini-key")
    fleetview("status")
    settings.write_text(json.dumps({"security": {"auth": {"selectedType": "oauth-personal"}}}))
    for _ in range(2):
        assert "another credential since it began" in fleetview.until("api", credential=None)["diagnostics"][-1]
