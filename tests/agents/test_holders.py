"""Who pays: the same for one account on every host and under every CLI, and unknown where that cannot be told."""

import base64
import json

import pytest

from fleetview.agents.base import Account
from fleetview.agents.toolkit.holders import key_holder, login_holder
from fleetview.engine.credentials.account_ids import account_id
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.opening import open_in_memory
from tests.agents.test_accounts import account, method  # noqa: F401

KEY = "sk-made-up-7f3a9c1e5b2d8f4a6c0e"
GATEWAY = "https://gateway.example.com"
CLAIMS = {"https://api.openai.com/auth": {"chatgpt_user_id": "user-1", "chatgpt_account_id": "workspace"}}
TOKEN = f"a.{base64.urlsafe_b64encode(json.dumps(CLAIMS).encode()).decode().rstrip('=')}.c"
CLAUDE_LOGIN = {"~/.claude.json": {"oauthAccount": {"accountUuid": "u", "organizationUuid": "o"}}}
PI_LOGINS = "~/.pi/agent/auth.json"
OPENCODE_LOGINS = "~/.local/share/opencode/auth.json"
BY_GATEWAY = key_holder("anthropic", GATEWAY, KEY)
CHATGPT = login_holder("openai", "user-1", "workspace")

CASES = [
    (f"ANTHROPIC_API_KEY={KEY} claude", {}, key_holder("anthropic", None, KEY)),
    (f"ANTHROPIC_BASE_URL={GATEWAY} ANTHROPIC_AUTH_TOKEN={KEY} claude", CLAUDE_LOGIN, BY_GATEWAY),
    (
        "claude",
        {"~/.claude/settings.json": {"env": {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": GATEWAY}}},
        BY_GATEWAY,
    ),
    ("claude", CLAUDE_LOGIN, login_holder("anthropic", "u", "o")),
    ("CLAUDE_CODE_USE_BEDROCK=1 claude", CLAUDE_LOGIN, None),
    ("claude", {}, None),
    ("codex", {"~/.codex/auth.json": {"tokens": {"id_token": TOKEN}}}, CHATGPT),
    ("codex", {"~/.codex/auth.json": {"auth_mode": "apikey", "OPENAI_API_KEY": KEY}}, key_holder("openai", None, KEY)),
    (
        f"MINE={KEY} codex",
        {"~/.codex/config.toml": f"model_provider='p'\n[model_providers.p]\nbase_url='{GATEWAY}/v1'\nenv_key='MINE'"},
        BY_GATEWAY,
    ),
    ("pi", {PI_LOGINS: {"anthropic": {"type": "api_key", "key": KEY}}}, key_holder("anthropic", None, KEY)),
    (
        "pi --provider p",
        {"~/.pi/agent/models.json": {"providers": {"p": {"baseUrl": GATEWAY, "apiKey": KEY}}}},
        BY_GATEWAY,
    ),
    ("pi", {PI_LOGINS: {"openai-codex": {"type": "oauth", "access": TOKEN}}}, CHATGPT),
    ("pi", {PI_LOGINS: {"anthropic": {"type": "oauth", "access": KEY, "refresh": KEY}}}, None),
    ("pi", {PI_LOGINS: {"anthropic": {"type": "api_key", "key": "!/usr/local/bin/print-the-key"}}}, None),
    ("opencode", {OPENCODE_LOGINS: {"openai": {"type": "oauth", "access": TOKEN}}}, CHATGPT),
    (
        "opencode",
        {
            OPENCODE_LOGINS: {"anthropic": {"type": "api", "key": KEY}},
            "opencode.json": {"provider": {"anthropic": {"options": {"baseURL": f"{GATEWAY}/v1"}}}},
        },
        BY_GATEWAY,
    ),
    (f"GEMINI_API_KEY={KEY} gemini", {}, key_holder("google", None, KEY)),
    (
        "gemini",
        {"~/.gemini/settings.json": method("oauth-personal"), "~/.gemini/google_accounts.json": {"active": "A@b.c"}},
        login_holder("google", "a@b.c"),
    ),
    (f"COPILOT_PROVIDER_BASE_URL={GATEWAY} COPILOT_PROVIDER_API_KEY={KEY} copilot", {}, BY_GATEWAY),
    (
        "copilot",
        {"~/.copilot/config.json": {"lastLoggedInUser": {"host": "https://github.com", "login": "Ada"}}},
        login_holder("https://github.com", "ada"),
    ),
    (f"ANTHROPIC_BASE_URL={GATEWAY} ANTHROPIC_API_KEY={KEY} qwen --auth-type anthropic", {}, BY_GATEWAY),
    ("qwen --auth-type qwen-oauth", {}, None),
    ("cursor-agent", {"~/.cursor/cli-config.json": {"authInfo": {"userId": 7}}}, login_holder("cursor", "7")),
]


@pytest.mark.parametrize(("line", "files", "expected"), CASES)
def test_each_cli_says_who_pays(account, line, files, expected):  # noqa: F811
    assert account(line, files).holder == expected


@pytest.mark.parametrize(
    "key",
    [
        "ollama",
        "sk-1234",
        "sk-no-key-required-for-this",
        "your-api-key-goes-right-here",
        "<paste-the-key-from-the-console>",
        "MY_COMPANY_ANTHROPIC_API_KEY",
        "sk-ant-" + "x" * 40,
        "sk-" + "1" * 48,
        "placeholder-for-the-local-proxy",
    ],
)
def test_a_short_key_or_a_placeholder_is_nobodys(key):
    assert key_holder("openai", None, key) is None


def test_an_endpoint_counts_by_its_host_and_one_on_this_machine_not_at_all():
    usual = [None, "https://api.anthropic.com/v1/", "http://127.0.0.1:41234", "localhost:8080", "http://[::1]:9/v1"]
    assert len({key_holder("anthropic", endpoint, KEY) for endpoint in usual}) == 1
    others = [None, GATEWAY, f"{GATEWAY}:8443", "https://other.example.com", "http://[broken"]
    assert len({key_holder("openai", None, KEY), *(key_holder("anthropic", one, KEY) for one in others)}) == 6


def test_an_id_never_changes_between_releases():
    holders = (key_holder("anthropic", GATEWAY, KEY), login_holder("anthropic", "u", "o"))
    ids = [account_id(Ledger(open_in_memory()), Account("", "", holder=holder)) for holder in holders]
    assert ids == ["88c8e85f9fdbe7268bff", "5a4fca6a3dd001d738eb"]
