"""Each CLI's order of precedence. But for Cursor and the old form of a Codex profile, the real CLIs chose alike."""

import json
import shlex
import tomllib

import pytest

from fleetview.agents.base import AccountInDoubtError
from fleetview.agents.codex.account import AccountFinder, RecordedProvider
from fleetview.agents.codex.config import ConfigFinder
from fleetview.agents.registry import load_agents
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import DescribedProcess
from tests.agents.samples import write_rows

DOUBT = "in doubt"


def token(secret):
    return {"env": {"ANTHROPIC_AUTH_TOKEN": secret}}


def method(name):
    return {"security": {"auth": {"selectedType": name}}}


@pytest.fixture
def account(home, project):
    """Writes files, where `~/` is the home folder, and gives the account of a command line with its variables."""
    agents = load_agents()

    def find(line, files=None, cwd=project, provider=None):
        for name, content in (files or {}).items():
            path = home / name[2:] if name.startswith("~/") else project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        words = shlex.split(line)
        environment = {"HOME": str(home)}
        while "=" in words[0]:
            name, _, value = words.pop(0).partition("=")
            environment[name] = value
        process = DescribedProcess(words, environment, str(cwd))
        return agents[words[0].removesuffix("-agent")].account(process, provider, lambda secret: secret)

    return find


def pays_with(account, *arguments, **options):
    """The key itself, or else the credential's name."""
    try:
        found = account(*arguments, **options)
    except AccountInDoubtError:
        return DOUBT
    return found.fingerprint or found.label


USER, PROJECT, LOCAL = "~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"
DECLINED = {"~/.claude.json": {"customApiKeyResponses": {"rejected": ["no"]}}}
CLAUDE = [
    ("claude --settings other.json", {"other.json": token("flag"), LOCAL: token("local")}, "flag"),
    (f"claude --settings='{json.dumps(token('inline'))}'", {}, "inline"),
    ("claude --settings other.json --settings {}", {"other.json": token("flag")}, "claude"),
    ("claude --settings other.json", {"other.json": "\ufeff" + json.dumps(token("flag")) + "\r\n"}, "flag"),
    ("claude --settings gone.json", {}, DOUBT),
    ("claude --settings /dev/fd/63", {}, DOUBT),
    ("claude", {LOCAL: token("local"), PROJECT: token("project")}, "local"),
    ("ANTHROPIC_AUTH_TOKEN=shell claude", {PROJECT: token("project"), USER: token("user")}, "project"),
    ("ANTHROPIC_AUTH_TOKEN=shell claude", {PROJECT: token("")}, "claude"),
    ("claude --setting-sources user,project", {LOCAL: token("local"), PROJECT: token("project")}, "project"),
    ("claude --restricted", {PROJECT: token("project")}, "claude"),
    ("claude --restricted", {USER: token("user")}, "claude-login"),
    ("claude --settings o.json", {"o.json": token("flag"), "~/etc/managed-settings.d/1.json": token("it")}, "claude"),
    ("CLAUDE_CODE_OAUTH_TOKEN=oauth claude", {PROJECT: {"apiKeyHelper": "vault"}}, "claude-helper"),
    ("ANTHROPIC_API_KEY=key claude", {PROJECT: {"apiKeyHelper": "vault"}}, DOUBT),
    ("ANTHROPIC_API_KEY=key claude", {PROJECT: {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}}, "claude-bedrock"),
    ("CLAUDE_CODE_USE_VERTEX=true claude", {}, "claude-vertex"),
    ("CLAUDE_CODE_USE_VERTEX=1 claude", {PROJECT: {"env": {"CLAUDE_CODE_USE_VERTEX": "0"}}}, "claude"),
    ("ANTHROPIC_API_KEY=no claude", DECLINED, "claude"),
    ("ANTHROPIC_API_KEY=no claude -p hi", DECLINED, "no"),
    ("CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR=3 claude", {}, DOUBT),
    ("'ANTHROPIC_CUSTOM_HEADERS=Authorization: Bearer x' claude", {}, DOUBT),
]

PROVIDERS = """
[model_providers.other]
env_key = "OTHER"
[model_providers.written]
experimental_bearer_token = "bearer"
[model_providers.proxy]
requires_openai_auth = true
"""
CONFIG = "~/.codex/config.toml"
HOME = {CONFIG: PROVIDERS, "~/.codex/auth.json": {"auth_mode": "chatgpt"}}
PROFILE = HOME | {"~/.codex/work.config.toml": 'model_provider = "other"'}
OLD_PROFILE = '[profiles.work]\nmodel_provider = "other"\n' + PROVIDERS
CODEX = [
    ("CODEX_API_KEY=key codex exec hi", HOME, "key"),
    ("CODEX_API_KEY=key codex", HOME, "codex"),
    ("OPENAI_API_KEY=key codex exec hi", HOME, "codex"),
    ("OTHER=other codex -p work", PROFILE, "other"),
    ("OTHER=other codex exec -pwork hi", PROFILE, "other"),
    ("OTHER=other codex --profile=work", HOME | {CONFIG: OLD_PROFILE}, "other"),
    ("OTHER=other codex", HOME | {CONFIG: 'profile = "work"\n' + OLD_PROFILE}, "other"),
    ("OTHER=other codex -p work -c model_provider=proxy", PROFILE, "codex"),
    ("OTHER=other codex -p work", PROFILE | {"~/.codex/.env": "OTHER='file'\r\n"}, "file"),
    ("OTHER=other codex", HOME | {".codex/config.toml": 'model_provider = "other"'}, "codex"),
    ("codex -c 'model_provider=\"written\"'", HOME, "bearer"),
    ("codex -c model_provider=amazon-bedrock", HOME, "codex-amazon-bedrock"),
    ("codex --oss", HOME, "codex-oss"),
    ("codex -p work", PROFILE, DOUBT),
    ("codex -p gone", HOME, DOUBT),
    ("codex --remote ws://build", HOME, DOUBT),
    ("codex", HOME | {CONFIG: "model_provider ="}, DOUBT),
]

SIGNED_IN = {"~/.gemini/settings.json": "// mine\n" + json.dumps(method("oauth-personal"))}
ON_VERTEX = SIGNED_IN | {".gemini/settings.json": method("vertex-ai")}
GEMINI = [
    ("GEMINI_API_KEY=key gemini", SIGNED_IN, "gemini"),
    ("gemini", {".env": 'export GEMINI_API_KEY="project" # ours\r\n', "~/.env": "GEMINI_API_KEY=home"}, "project"),
    ("GEMINI_API_KEY=key gemini", {".env": "GEMINI_API_KEY=project"}, "key"),
    ("GOOGLE_API_KEY=express gemini --skip-trust", ON_VERTEX, "express"),
    ("gemini --skip-trust", ON_VERTEX, "gemini-vertex"),
    ("gemini", ON_VERTEX | {"~/.gemini/trustedFolders.json": {"/": "TRUST_FOLDER"}}, "gemini-vertex"),
    ("gemini", ON_VERTEX, "gemini"),
    ("GEMINI_API_KEY=key gemini", SIGNED_IN | {"~/etc/settings.json": method("gemini-api-key")}, "key"),
    ("GOOGLE_GENAI_USE_VERTEXAI=true GEMINI_API_KEY=key gemini", {}, "gemini-vertex"),
]

LOGIN = {"~/.pi/agent/auth.json": {"anthropic": {"type": "oauth"}}}
MODELS = {"~/.pi/agent/models.json": {"providers": {"groq": {"apiKey": "$MINE"}}}}
OTHERS = [
    ("pi --model anthropic/opus --api-key flag", LOGIN, "flag"),
    ("pi --model anthropic/opus --api-key $KEY", LOGIN, DOUBT),
    ("HF_TOKEN=hf pi", LOGIN | {".pi/settings.json": {"defaultProvider": "huggingface"}}, "hf"),
    ("MINE=mine pi --provider groq", MODELS, "mine"),
    ("MINE=mine GROQ_API_KEY=key pi --provider groq", MODELS, DOUBT),
    ("ANTHROPIC_API_KEY=key ANTHROPIC_AUTH_TOKEN=token pi --provider anthropic", {}, "token"),
    ("CURSOR_AUTH_TOKEN=token cursor-agent", {}, "token"),
    ("CURSOR_AUTH_TOKEN=token cursor-agent --api-key key", {}, DOUBT),
]


@pytest.mark.parametrize(("line", "files", "expected"), CLAUDE + CODEX + GEMINI + OTHERS)
def test_the_account_is_the_one_that_the_cli_prefers(account, line, files, expected):
    assert pays_with(account, line, files) == expected


def test_a_worktree_has_the_local_settings_of_its_main_checkout_and_not_the_shared_ones(account, project):
    worktree = {".git/worktrees/w/HEAD": "", "w/.git": f"gitdir: {project}/.git/worktrees/w"}
    assert pays_with(account, "claude", worktree | {PROJECT: token("project")}, cwd=project / "w") == "claude"
    assert pays_with(account, "claude", {LOCAL: token("local")}, cwd=project / "w") == "local"


def test_a_folder_whose_settings_hold_a_key_shares_nothing_with_the_login_in_it(account):
    login = account("claude", {"~/.claude.json": {"oauthAccount": {"accountUuid": "u", "organizationUuid": "o"}}})
    with_key = account("claude", {USER: token("user")})
    assert (with_key.key, with_key.folder) == (login.key, login.folder)
    assert with_key.identity not in (None, login.identity)


def test_two_accounts_of_a_cloud_are_two_credentials_and_neither_is_the_folder(account):
    first, second = (account(f"CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE={name} claude") for name in "ab")
    assert first.key != second.key
    assert first.folder is None


def test_a_running_claude_keeps_a_token_that_has_left_its_settings(start, project):
    claude = load_agents()["claude"]
    (project / "other.json").write_text(json.dumps(token("flag")))
    process = start("claude", "--settings", "other.json")
    assert claude.account(process, None, str).fingerprint == "flag"
    (project / "other.json").write_text("{}")
    assert claude.account(process, None, str).fingerprint == "flag"
    (project / "other.json").unlink()
    assert claude.account(process, None, str).fingerprint == "flag"


def test_codex_pays_with_the_key_of_the_daemon_that_runs_its_turns(start, home):
    (home / ".codex/app-server-daemon").mkdir(parents=True)
    (home / ".codex/config.toml").write_text('model_provider = "other"\n' + PROVIDERS)
    daemon = start("codex", "app-server", OTHER="first")
    (home / ".codex/app-server-daemon/daemon.pid").write_text(json.dumps({"pid": daemon.pid}))
    codex = load_agents()["codex"]
    assert codex.account(start("codex", OTHER="second"), None, str).fingerprint == "first"
    assert codex.account(start("codex", "--no-daemon", OTHER="second"), None, str).fingerprint == "second"


@pytest.mark.parametrize(
    ("options", "is_new", "expected"),
    [("", True, "bearer"), ("", False, DOUBT), ("-c model_provider=openai", False, "codex")],
)
def test_the_provider_in_a_codex_rollout_outranks_the_settings(account, home, options, is_new, expected):
    account("codex", HOME)
    process = DescribedProcess(["codex", *options.split()], {"HOME": str(home)}, str(home))
    recorded = RecordedProvider("written", is_new)
    assert pays_with(AccountFinder(ConfigFinder()).of, process, recorded, str) == expected


THREAD = "01a2c16a-bd43-7660-9cc9-1f3148c23d97"


def rollout_of(home, provider):
    rollout = home / f".codex/sessions/2026/12/29/rollout-1-{THREAD}.jsonl"
    write_rows(rollout, [{"payload": {"id": THREAD, "model_provider": provider}}])
    return TranscriptRef(str(rollout))


def test_a_codex_thread_that_began_on_a_key_keeps_its_providers_id_under_a_login(account, home):
    arguments = load_agents()["codex"].move(rollout_of(home, "openai-key"), home / "b").arguments
    assert arguments[-2:] == ("resume", THREAD)
    overrides = tomllib.loads("\n".join(word.removeprefix("--config=") for word in arguments[:-2]))
    assert overrides["model_provider"] == "openai-key"
    assert pays_with(account, shlex.join(["codex", *arguments]), HOME) == "codex"


@pytest.mark.parametrize(("began_with", "subcommand"), [("openai", "fork"), ("openai-key", "resume")])
def test_a_codex_thread_goes_on_as_a_fork_where_a_key_changes_its_provider(account, home, began_with, subcommand):
    rollout_of(home, began_with)
    planned = DescribedProcess(["codex", "resume", THREAD], {"HOME": str(home)}, str(home))
    arguments = load_agents()["codex"].arguments_for_key(planned, "MINE")
    assert arguments[-2:] == (subcommand, THREAD)
    assert pays_with(account, shlex.join(["MINE=key", "codex", *arguments]), HOME) == "key"
