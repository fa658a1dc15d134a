"""The stand-in model, asked over HTTP as a CLI would ask it."""

import json
import threading
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.lab.lab import Lab
from tests.lab.model.keys import key_of
from tests.lab.model.log import read_entries
from tests.lab.model.script import TITLE
from tests.lab.model.server import ModelServer
from tests.support.waiting import wait_for


def anthropic(prompt, step=0):
    results = [{"role": "user", "content": [{"type": "tool_result"}]}] * step
    messages = [{"role": "user", "content": prompt}, *results]
    return "/v1/messages?beta=true", {"model": "m", "stream": True, "tools": [{"name": "Bash"}], "messages": messages}


def openai(prompt, step=0):
    items = [{"role": "user", "content": [{"text": prompt}]}, *[{"type": "function_call_output"}] * step]
    return "/v1/responses", {"model": "m", "tools": [{"name": "exec_command"}], "input": items}


def gemini(prompt, step=0):
    parts = [{"text": prompt}, *[{"functionResponse": {}}] * step]
    tools = [{"functionDeclarations": [{"name": "run_shell_command"}]}]
    return "/v1beta/models/m:streamGenerateContent", {"tools": tools, "contents": [{"role": "user", "parts": parts}]}


every_api = pytest.mark.parametrize("api", [anthropic, openai, gemini])


@pytest.fixture
def ask(tmp_path):
    """Gives a response's status and its text."""
    (tmp_path / "failing").mkdir()
    with ModelServer(tmp_path) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()

        def post(path, body, credential="a"):
            with closing(HTTPConnection("127.0.0.1", server.server_port, timeout=30)) as connection:
                connection.request("POST", path, json.dumps(body), {"x-api-key": key_of(credential)})
                response = connection.getresponse()
                return response.status, response.read().decode()

        yield post
        server.shutdown()
        thread.join()


@every_api
def test_a_tag_chooses_the_reply_for_each_step(api, ask):
    status, text = ask(*api("migrate #late-limit"))
    assert status == 200
    assert "migration" in text
    assert "ls" in text
    assert ask(*api("migrate #late-limit", step=1))[0] == 429


@pytest.mark.parametrize(("api", "sign"), [(anthropic, "max_tokens"), (openai, "incomplete"), (gemini, "MAX_TOKENS")])
def test_a_cut_off_is_marked_as_each_api_marks_it(api, sign, ask):
    assert sign in ask(*api("go #cut-off"))[1]
    assert sign not in ask(*api("go #short"))[1]


@every_api
def test_the_log_has_each_request_under_its_credential(api, ask, tmp_path):
    ask(*api("go #credit", step=2), credential="key-b")
    wait_for(lambda: len(read_entries(tmp_path, "key-b")) == 2)
    logged = [(entry.event, entry.prompt, entry.step, entry.failure) for entry in read_entries(tmp_path, "key-b")]
    assert logged == [("asked", "go #credit", 2, "credit"), ("answered", "go #credit", 2, "credit")]
    assert read_entries(tmp_path, "a") == []


def test_an_ordered_failure_hits_one_credential_until_it_is_off(ask, tmp_path):
    Lab(tmp_path).fail("a", "overloaded")
    assert [ask(*anthropic("go #short"), credential)[0] for credential in "ab"] == [529, 200]
    Lab(tmp_path).fail("a", "off")
    assert ask(*anthropic("go #short"))[0] == 200


def test_a_request_for_a_title_is_no_part_of_the_scenario(ask, tmp_path):
    path, body = anthropic("go #limit")
    status, text = ask(path, body | {"tools": [], "stream": False})
    assert (status, json.loads(text)["content"][0]["text"]) == (200, TITLE)
    assert read_entries(tmp_path, "a") == []
