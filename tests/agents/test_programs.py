import base64
import json
import shlex

import pytest

from fleetview.agents.base import Mode
from fleetview.agents.registry import load_agents, spec_of
from tests.agents.samples import write_rows

INTERACTIVE = {
    "claude": ["claude", "claude --permission-mode default", "claude 'update the docs'", "claude --agent doctor"],
    "codex": ["node /x/.bin/codex", "/x/codex -p exec", "codex resume 01", "/x/codex-aarch64-apple-darwin"],
    "pi": ["pi '' ''", "node /x/@earendil-works/pi-coding-agent/dist/cli.js"],
    "gemini": ["node --max-old-space-size=9 /x/bin/gemini -r", "node -r ./hook.js /x/@google/gemini-cli/dist/index.js"],
    "opencode": ["opencode -c", "/x/opencode.exe /work", "bun run /x/.opencode"],
    "cursor": ["cursor-agent", "/x/agent --use-system-ca /x/cursor-agent/versions/1/index.js --resume a"],
}
INTERACTIVE["claude"] += ["/x/claude/versions/2.1.358", "node /x/@anthropic-ai/claude-code/cli.js", "sh /x/claude"]
INTERACTIVE["claude"] += ["claude --plugin-dir plugins", "claude --add-dir docs config", "claude --debug mcp"]
INTERACTIVE["codex"] += ["python3.12 -u /demo/codex", "/x/Python.app/Contents/MacOS/Python /demo/codex.py"]
INTERACTIVE["copilot"] = ["node /x/.bin/copilot", "/x/copilot-linux-x64/copilot --resume 01 --yolo", "copilot -i login"]
INTERACTIVE["copilot"] += ["node /x/@github/copilot/npm-loader.js", "copilot --allow-tool write shell --novel mcp"]
INTERACTIVE["qwen"] = ["node /x/.bin/qwen -y", "node --expose-gc /x/@qwen-code/qwen-code/cli.js -r 01", "qwen -i mcp"]
INTERACTIVE["qwen"] += ["qwen --add-dir docs review", "qwen --novel serve"]
INTERACTIVE["claude"] += ["claude attach 8153f1ed", "claude --debug-file logs", "claude --new-option plugins"]
INTERACTIVE["claude"] += ["/nix/store/x/bin/.claude-wrapped", "node /nix/store/x/bin/..claude-wrapped-wrapped -c"]
INTERACTIVE["codex"] += ["/nix/store/x/bin/.codex-wrapped_", "codex --env cloud", "codex --new-option queue"]
INTERACTIVE["gemini"] += ["node /nix/store/x/share/gemini-cli/index.js", "gemini -e a mcp", "gemini -w models"]
INTERACTIVE["pi"] += ["node /nix/store/x/bin/.pi-wrapped"]
INTERACTIVE["cursor"] += ["/nix/store/x/bin/.cursor-agent-wrapped", "cursor-agent --sandbox status"]
HEADLESS = [
    "copilot --yolo -p hi",
    "qwen -p hi",
    "qwen -y 'fix it'",
    "claude -p update",
    "codex -m x exec hi",
    "pi -p hi",
    "gemini --prompt=hi",
    "opencode run",
    "cursor-agent -p",
]
NOT_AGENTS = [
    "vim claude",
    "claude mcp serve",
    "claude --version",
    "claude --plugin-dir here --verbose plugins",
    "codex login",
    "codex -c a=b app-server",
    "bash",
    "",
]
NOT_AGENTS += [
    "sh -c claude",
    "node serve.js codex",
    "opencode serve",
    "gemini mcp",
    "pi install x",
    "copilot login",
    "copilot --acp",
    "copilot --headless --stdio",
    "copilot svc deploy",
    "node /x/copilot-language-server --stdio",
    "qwen mcp list",
    "qwen -y serve",
    "qwen --acp",
    "node /x/@qwen-code/qwen-code/execution-worker.js",
    "ollama run qwen",
    "agent",
    "claudette",
]
NOT_AGENTS += ["claude logs 8153f1ed", "claude stop 1", "claude --bg 'fix it'", "claude --model=x rm 1", "claude purge"]
NOT_AGENTS += ["claude bg-spare --bg-spare x.sock", "/x/.claude-wrapped mcp", "/x/.vim-wrapped claude"]
NOT_AGENTS += ["codex queue 01 hi", "codex --oss migrate-rollouts", "gemini models", "gemini -d mcp", "gemini -l"]
NOT_AGENTS += ["pi auth login", "cursor-agent --list-models"]


def recognised(line):
    argv = shlex.split(line)
    return {name: mode for name, agent in load_agents().items() if (mode := agent.recognise("", argv, ""))}


def test_every_folder_is_an_agent_and_instances_are_fresh():
    names = ["claude", "codex", "copilot", "cursor", "gemini", "generic", "opencode", "pi", "qwen"]
    assert sorted(load_agents()) == names
    assert load_agents()["claude"] is not load_agents()["claude"]
    assert [agent.name for agent in load_agents().values()] == names
    assert [agent.spec for agent in load_agents().values()] == [spec_of(name) for name in names]


@pytest.mark.parametrize(("name", "line"), [(name, line) for name, lines in INTERACTIVE.items() for line in lines])
def test_a_conversation_is_recognised_by_one_agent(name, line):
    assert recognised(line) == {name: Mode.INTERACTIVE}


@pytest.mark.parametrize("line", HEADLESS)
def test_a_headless_run_is_told_apart(line):
    assert list(recognised(line).values()) == [Mode.HEADLESS]


@pytest.mark.parametrize("line", NOT_AGENTS)
def test_other_programs_and_subcommands_are_not_agents(line):
    assert recognised(line) == {}


def account(name, process, provider=None):
    return load_agents()[name].account(process, provider, lambda secret: f"{len(secret):08}")


@pytest.mark.parametrize(
    ("name", "variable", "provider", "label", "default"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", None, "claude-work", "claude"),
        ("codex", "CODEX_HOME", None, "codex-work", "codex"),
        ("pi", "PI_CODING_AGENT_DIR", "openai", "pi-work-openai", "pi-openai"),
        ("opencode", "XDG_DATA_HOME", "openai", "opencode-work-openai", "opencode-openai"),
        ("gemini", "GEMINI_CLI_HOME", None, "gemini-work", "gemini"),
        ("cursor", "CURSOR_CONFIG_DIR", None, "cursor-work", "cursor"),
        ("copilot", "COPILOT_HOME", None, "copilot-work", "copilot"),
    ],
)
def test_a_login_is_its_folder_however_that_is_reached(start, project, name, variable, provider, label, default):
    (project / "alias").symlink_to(project / ".work")
    direct = account(name, start(name, **{variable: str(project / ".work")}), provider)
    assert (direct.label, direct.folder) == (label, str(project / ".work"))
    assert account(name, start(name, **{variable: "alias"}), provider).key == direct.key
    assert account(name, start(name), provider).label == default


@pytest.mark.parametrize("name", ["claude", "codex", "pi", "opencode", "gemini", "cursor"])
def test_a_key_leaves_only_as_its_fingerprint(start, name):
    process = start(name, **{load_agents()[name].spec.key_variables[0]: "sk-secret"})
    found = account(name, process, "anthropic")
    assert found.key == f"{name}:key:00000009"
    assert "secret" not in repr(found)


def test_a_stored_login_wins_where_the_cli_prefers_it(start, home):
    claims = {"https://api.openai.com/auth": {"chatgpt_user_id": "user-1", "chatgpt_account_id": "team"}}
    token = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    write_rows(home / ".codex/auth.json", [{"tokens": {"id_token": f"a.{token}.c"}}])
    write_rows(home / ".pi/agent/auth.json", [{"anthropic": {"type": "oauth"}}])
    declined = {"customApiKeyResponses": {"rejected": ["k" * 20]}}
    write_rows(home / ".claude.json", [{"oauthAccount": {"accountUuid": "u", "organizationUuid": "o"}, **declined}])
    keys = {"OPENAI_API_KEY": "k" * 30, "ANTHROPIC_API_KEY": "k" * 30}
    found = [account(name, start(name, **keys)) for name in ("codex", "pi", "claude")]
    assert [(login.label, login.identity) for login in found] == [
        ("codex", "user-1/team"),
        ("pi-anthropic", None),
        ("claude", "u/o"),
    ]
