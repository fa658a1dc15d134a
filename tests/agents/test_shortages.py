"""A shortage of file descriptors or memory says nothing about an agent, so it passes through and nothing is cached."""

import sys
import time
from contextlib import contextmanager

import pytest

from fleetview.agents.base import BindRequest
from fleetview.agents.registry import load_agents
from fleetview.core.model.enums import Activity
from fleetview.core.model.errors import NoNewsError
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import SubagentUpdate
from tests.agents.samples import EVERYTHING, FIXTURES, news_of, only, opened, rows_of, write_opencode, write_rows


@pytest.fixture
def shortage(monkeypatch):
    """While it lasts, one function of the host layer fails wherever an adapter calls it."""

    def fail(*arguments):
        raise NoNewsError("too many open files")

    @contextmanager
    def lasting(function):
        with monkeypatch.context() as patch, pytest.raises(NoNewsError):
            for name, module in list(sys.modules.items()):
                if name.startswith("fleetview.agents.") and hasattr(module, function):
                    patch.setattr(module, function, fail)
            yield

    return lasting


@pytest.mark.parametrize("function", ["files_like", "open_tail", "head_of"])
def test_a_pane_is_bound_once_the_shortage_is_over(function, shortage, start, home, project):
    process = start("pi")
    rows = [{"type": "session", "id": "own"}, {"type": "message", "message": {"role": "user", "content": "fix it"}}]
    write_rows(home / ".pi/agent/sessions" / f"-{str(project).replace('/', '-')}--" / "own.jsonl", rows)
    request = BindRequest("%1", process, "", (), ParsedScreen(Activity.BUSY, prompts=("fix it",)), None, time.time())
    agent = load_agents()["pi"]
    with shortage(function):
        agent.bind(request, [])
    assert agent.bind(request, []).binding.session_id == "own"


def test_a_folder_is_listed_through_the_host_layer(shortage, start, home):
    process = start("gemini")
    write_rows(home / ".gemini/projects.json", [{"projects": {process.cwd: "p"}}])
    write_rows(home / ".gemini/tmp/p/chats/session-a.jsonl", [])
    agent = load_agents()["gemini"]
    with shortage("files_like"):
        agent.bind(BindRequest("%1", process, "", (), ParsedScreen(), None), [])


def test_a_login_is_found_once_the_shortage_is_over(shortage, start, home):
    write_rows(home / ".claude.json", [{"oauthAccount": {"accountUuid": "u", "organizationUuid": "o"}}])
    process = start("claude")
    agent = load_agents()["claude"]
    with shortage("head_of"):
        agent.account(process, None, str)
    assert agent.account(process, None, str).identity == "u/o"


def test_a_conversation_is_not_moved_without_its_subagents(shortage, tmp_path):
    agent, binding = opened("claude", FIXTURES / "claude/delegate-limit.jsonl")
    with shortage("files_like"):
        agent.move(binding, tmp_path)
    assert len(agent.move(binding, tmp_path).files) == 2


@pytest.mark.parametrize(("name", "function"), [("claude", "open_tail"), ("opencode", "snapshot")])
def test_a_transcript_and_its_subagent_are_read_once_the_shortage_is_over(name, function, shortage, tmp_path):
    path = FIXTURES / "claude/delegate-limit.jsonl"
    if name == "opencode":
        path = write_opencode(tmp_path / "opencode.db", rows_of("opencode", "delegate"))
    agent, binding = opened(name, path)
    with shortage(function):
        agent.read(binding, None, EVERYTHING)
    run = only(SubagentUpdate, agent.read(binding, None, EVERYTHING).records)[-1].subagent
    with shortage(function):
        news_of(agent, binding, run)
    assert news_of(agent, binding, run).at
