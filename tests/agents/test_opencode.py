"""opencode 2's sessions and its server, and the credential of either generation."""

import json
import random
import sqlite3
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from fleetview.agents.base import TranscriptError
from fleetview.agents.registry import load_agents
from fleetview.agents.toolkit.holders import key_holder
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import AutoResume, Gap, Prompt, Step, Stop, SubagentUpdate, Text
from tests.agents.mutation import assert_well_formed, mutated
from tests.agents.samples import (
    EVERYTHING,
    last_turn,
    news_of,
    only,
    opened,
    outline,
    rows_of,
    whole,
    write_opencode,
    write_rows,
)
from tests.agents.test_binding import pane_of, sessions
from tests.agents.test_stores import read_while_written

V2_TABLES = """
    CREATE TABLE IF NOT EXISTS session_v2 (
        id TEXT PRIMARY KEY, parent_id, title, time_created, time_updated DEFAULT 1, directory DEFAULT '');
    CREATE TABLE IF NOT EXISTS session_message (id TEXT PRIMARY KEY, session_id, type, seq, time_created, data);
    CREATE TABLE IF NOT EXISTS session_part (message_id, ordinal, data);
    CREATE TABLE IF NOT EXISTS credential (id, integration_id, active, time_created, value);
"""
OUTLINES = {
    "tools": "prompt text call result text call result text finished? finished",
    "credit": "prompt other? other",
    "limit": "prompt other? other",
    "auth": "prompt login? login",
    "empty": "prompt finished? finished",
    "cut-off": "prompt text cut_off? text cut_off? text cut_off? cut_off",
    "interrupted": "prompt text interrupted? interrupted",
    "retry-interrupted": "prompt interrupted",
    "dropped": "prompt text text interrupted",
    "permission-rejected": "prompt text call result interrupted?",
    "compacted": "prompt text finished? finished aside",
    "shell-then-context": "aside prompt aside other? other",
    "delegate-steered": "prompt text call child:open result child:completed steer text finished? finished",
    "delegate-auth": "prompt text call child:open result child:backend_error text finished? finished",
    "background": (
        "prompt text call child:open result child:awaited text finished? finished"
        " child:completed notice text finished? finished"
    ),
    "server-restarted": "prompt wake text finished? finished",
}
every_case = pytest.mark.parametrize("case", OUTLINES)


def v2_rows(case):
    return rows_of("opencode/v2", case)


def write_v2(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {V2_TABLES}")
    return write_opencode(path, rows)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "opencode.db"


def messages_of(rows, kind):
    return [row for row in rows if row.get("type") == kind and row["session_id"] == rows[0]["id"]]


def history(rows):
    """The writes that led to these rows: a response is created empty, gains its content, and is then completed."""
    yield from (row for row in rows if row["table"] == "session_v2")
    for row in sorted((row for row in rows if "seq" in row), key=lambda row: row["session_id"] == rows[0]["id"]):
        if row["type"] == "assistant":
            unfinished = {"model": row["data"]["model"], "time": {"created": row["time_created"]}}
            yield {**row, "data": {**unfinished, "content": [{"type": "text", "text": ""}]}}
            yield {**row, "data": {**unfinished, "content": row["data"]["content"]}}
        yield row


@every_case
def test_the_outline_of_a_session(case, path):
    batch = whole("opencode", write_v2(path, v2_rows(case)))
    assert (outline(batch.records), batch.unknown, batch.unreadable) == (OUTLINES[case], 0, 0)


@every_case
def test_a_session_read_while_it_is_written_gives_each_record_once(case, path):
    rows = v2_rows(case)
    assert outline(read_while_written(write_v2(path, rows[:1]), history(rows))) == OUTLINES[case]


@every_case
def test_no_mutation_makes_the_decoder_raise(case, path):
    for seed in range(10):
        chance = random.Random(seed)
        rows = [{**row, "data": mutated(row["data"], chance)} if "data" in row else row for row in v2_rows(case)]
        agent, binding = opened("opencode", write_v2(path, rows))
        for batch in (agent.read(binding, None, EVERYTHING), agent.page(binding, None)):
            assert_well_formed(agent, binding, batch.records)


@every_case
def test_a_saved_case_holds_the_last_turn(case, path, tmp_path):
    agent, binding = opened("opencode", write_v2(path, v2_rows(case)))
    with closing(sqlite3.connect(tmp_path / "saved.db")) as saved:
        saved.executescript(agent.excerpt(binding)[1])
    assert agent.owns(str(tmp_path / "saved.db"))
    assert outline(last_turn("opencode", tmp_path / "saved.db").records) == OUTLINES[case].removeprefix(
        "aside "
    ).replace("backend_error", "failed")


def test_a_failure_has_its_words_and_its_provider(path):
    records = last_turn("opencode", write_v2(path, v2_rows("credit"))).records
    assert only(Stop, records)[-1].fault.text == "Your credit balance is too low to access the Anthropic API."
    assert {(step.model, step.provider) for step in only(Step, records)} == {("claude-sonnet-4-5", "anthropic")}


def test_content_is_also_read_from_rows_of_its_own(path):
    rows = v2_rows("tools")
    for response in messages_of(rows, "assistant"):
        for ordinal, part in enumerate(response["data"]["content"]):
            rows.append({"table": "session_part", "message_id": response["id"], "ordinal": ordinal, "data": part})
        response["data"]["content"] = []
    assert outline(last_turn("opencode", write_v2(path, rows)).records) == OUTLINES["tools"]


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("idle", {"outcome": "postponed"}),
        ("assistant", {"finish": "content-filter"}),
        ("assistant", {"finish": "length"}),
        ("assistant", {"error": {"type": "unheard-of"}}),
    ],
)
def test_an_ending_that_proves_no_success_is_none(kind, change, path):
    rows = v2_rows("tools")
    messages_of(rows, kind)[-1]["data"] |= change
    assert only(Stop, last_turn("opencode", write_v2(path, rows)).records)[-1].ending != "finished"


def test_an_answer_that_was_continued_is_one_message(path):
    texts = only(Text, last_turn("opencode", write_v2(path, v2_rows("cut-off"))).records)
    assert (len(texts), len({text.id for text in texts})) == (3, 1)


def test_the_last_turn_begins_at_its_own_prompt_and_not_at_a_steer(path):
    write_v2(path, v2_rows("permission-rejected") + v2_rows("delegate-steered"))
    assert outline(last_turn("opencode", path).records) == OUTLINES["delegate-steered"]


def test_the_answer_to_a_torn_prompt_is_not_that_of_the_turn_before(path):
    later = v2_rows("empty")
    messages_of(later, "user")[0]["data"] = None
    unfinished = v2_rows("retry-interrupted")[:-1]
    batch = whole("opencode", write_v2(path, unfinished + later))
    assert (len(only(Gap, batch.records)), batch.unreadable) == (1, 1)


def test_a_fork_repeats_its_turns_under_their_first_keys(path):
    rows = v2_rows("empty")
    copies = [
        {key: f"a{value}" if key in ("id", "session_id") else value for key, value in row.items()} for row in rows
    ]
    copies[0]["time_created"] += 60_000
    agent, _ = opened("opencode", write_v2(path, rows + copies))
    first, second = (agent.read(TranscriptRef(str(path), each[0]["id"]), None, EVERYTHING) for each in (rows, copies))
    assert only(Prompt, first.records) == only(Prompt, second.records) != []


def test_a_running_subagent_is_found_by_its_task(path):
    rows = v2_rows("delegate-auth")
    response = messages_of(rows, "assistant")[0]
    response["data"]["content"][1]["state"] |= {"status": "running", "metadata": {}}
    del response["data"]["time"]["completed"]
    so_far = [row for row in rows if row.get("session_id") != rows[0]["id"] or row["seq"] <= response["seq"]]
    agent, binding = opened("opencode", write_v2(path, so_far))
    [update] = only(SubagentUpdate, agent.read(binding, None, EVERYTHING).records)
    assert news_of(agent, binding, update.subagent).subagent.error == "invalid x-api-key"


def test_a_background_subagents_report_wakes_the_turn_that_started_it(path):
    records = last_turn("opencode", write_v2(path, v2_rows("background"))).records
    runs = [update.subagent for update in only(SubagentUpdate, records)]
    assert {run.id for run in runs} == {only(AutoResume, records)[0].subagent}
    assert runs[-1].answer == "The parser dropped the last row when the file had no trailing newline."


def test_after_an_upgrade_the_copy_that_was_written_last_is_read(path):
    old = rows_of("opencode", "cut-off")
    agent, binding = opened("opencode", write_opencode(path, old))
    cursor = agent.read(binding, None, EVERYTHING).cursor
    write_v2(path, [{**row, "session_id" if "seq" in row else "id": old[0]["id"]} for row in v2_rows("auth")])
    batch = agent.read(binding, cursor, EVERYTHING)
    assert outline(batch.records) == OUTLINES["auth"]
    write_opencode(path, [{**old[0], "time_updated": 2}])
    assert outline(agent.read(binding, batch.cursor, EVERYTHING).records) == "prompt text cut_off"


def test_a_database_with_unknown_tables_is_reported(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE session_v3 (id)")
    with pytest.raises(TranscriptError, match="none of the tables"):
        load_agents()["opencode"].read(TranscriptRef(str(path), "ses_1"), None, EVERYTHING)


@pytest.mark.parametrize(
    ("command", "mode"),
    [
        ("opencode2", "interactive"),
        ("opencode2 mini -c", "interactive"),
        (".opencode-wrapped --standalone", "interactive"),
        ("opencode --server http://127.0.0.1:1 run hello", "headless"),
        ("opencode.exe serve --service", None),
        ("opencode2 --log-level debug service restart", None),
        ("opencode2 --completions bash", None),
        *((f"opencode {chore}", None) for chore in ("api", "auth", "pair", "plug", "reload", "update", "upgrade")),
    ],
)
def test_a_chore_is_no_agent(command, mode):
    assert load_agents()["opencode"].recognise("", command.split(), "") == mode


@pytest.fixture
def serve(start, home):
    """Starts the shared server, on a data folder that no pane's environment names."""

    def run(rows=(), **environment):
        database = write_v2(home / "served/opencode/opencode.db", rows)
        server = start("opencode.exe", "serve", hold=[database], XDG_DATA_HOME=str(home / "served"), **environment)
        write_rows(home / ".local/state/opencode/service.json", [{"pid": server.pid}])
        return server

    return run


def just_prompted(session_id, prompt, project, title=""):
    now = round(time.time() * 1000)
    session = {"table": "session_v2", "id": session_id, "title": title, "directory": str(project), "time_created": now}
    message = {"id": f"{session_id}-1", "session_id": session_id, "type": "user", "seq": 1, "data": {"text": prompt}}
    return [session, {"table": "session_message", "time_created": now, **message}]


def test_panes_on_one_server_get_their_own_sessions_and_its_process(start, serve, project):
    first, second = pane_of(start("opencode"), "fix it"), pane_of(start("opencode2"), "test it")
    server = serve(just_prompted("fix", "fix it", project) + just_prompted("test", "test it", project))
    assert sessions("opencode", first, second) == ["fix", "test"]
    assert load_agents()["opencode"].bind(first, [second]).runner == server.id


def test_panes_with_the_same_prompt_are_told_apart_by_their_titles_or_not_at_all(start, serve, project):
    twins = [pane_of(start("opencode"), "same") for _ in range(2)]
    serve(just_prompted("one", "same", project, "Parser work") + just_prompted("two", "same", project, "A long title"))
    assert sessions("opencode", *twins) == [None, None]
    titled = [replace(twins[0], title="OC | A long..."), replace(twins[1], title="OC | Parser work")]
    assert sessions("opencode", *titled) == ["two", "one"]


def test_a_pane_that_holds_the_database_runs_its_own_turns(start, serve, project, path):
    serve()
    rows = [
        {**row, "directory": str(project)} if "parent_id" in row else row for row in rows_of("opencode", "delegate")
    ]
    pane = pane_of(start("opencode", hold=[write_opencode(path, rows)]), "Survey it #delegate")
    found = load_agents()["opencode"].bind(pane, [])
    assert (found.binding.path, found.runner) == (str(path), None)


def paying(process, provider="anthropic"):
    """The key itself, or the name of the folder that holds the login."""
    account = load_agents()["opencode"].account(process, provider, lambda secret: secret)
    return account and (account.fingerprint or f"login in {account.folder.rpartition('/')[2]}")


def settings_with(key):
    return {"provider": {"anthropic": {"options": {"apiKey": key}}}}


@pytest.mark.parametrize(
    ("generation", "ranking"),
    [
        (1, "named ~/.opencode ../.opencode .opencode . .. file ~/.config/opencode"),
        (2, ".opencode ../.opencode . .. file named"),
    ],
)
def test_settings_rank_as_they_do_for_the_cli(generation, ranking, start, serve, home, project):
    files = {name: project / name.replace("~", str(home)) / "opencode.json" for name in ranking.split()}
    for name, file in files.items():
        write_rows(file, [settings_with(name)])
    environment = {"OPENCODE_CONFIG_DIR": "named", "OPENCODE_CONFIG": "file/opencode.json"}
    if generation == 2:
        serve(**environment)
    process = start("opencode", **environment)
    for name, file in files.items():
        assert paying(process) == name
        file.unlink()


def test_opencode_1_prefers_its_settings_then_its_login_then_a_variable(start, home, project):
    process = start("opencode", ANTHROPIC_API_KEY="variable", ANTHROPIC_OAUTH_TOKEN="another CLI's")
    assert paying(process) == "variable"
    write_rows(home / ".local/share/opencode/auth.json", [{"anthropic": {"type": "api", "key": "stored"}}])
    assert paying(process) == "login in share"
    (project / "key").write_text("in a file\n")
    providers = '{"anthropic": {"options": {"apiKey": "{file:key}",},}}'
    text = '\ufeff// ours\r\n{"$schema": "a//b", /* , */ "provider": ' + providers + "}"
    (project / "opencode.jsonc").write_text(text)
    assert paying(process) == "in a file"
    assert (
        paying(start("opencode", K="inline", OPENCODE_CONFIG_CONTENT=json.dumps(settings_with("{env:K}")))) == "inline"
    )


def test_opencode_2_prefers_its_servers_login_then_its_variable_then_the_settings(start, serve, project):
    process = start("opencode", ANTHROPIC_API_KEY="the pane's")
    write_rows(project / "opencode.json", [{"providers": {"anthropic": {"settings": {"apiKey": "settings"}}}}])
    serve()
    assert paying(process) == "settings"
    serve(ANTHROPIC_API_KEY="the server's")
    assert paying(process) == paying(process, provider=None) == "the server's"
    login = {"table": "credential", "integration_id": "anthropic"}
    serve([{**login, "id": "used", "active": 1, "time_created": 1}, {**login, "id": "spare", "time_created": 2}])
    assert paying(process) == "login in served"
    assert load_agents()["opencode"].account(process, "anthropic", str).identity == "used"

    key = "sk-made-up-7f3a9c1e5b2d8f4a6c0e"
    serve([{**login, "id": "new", "active": 1, "time_created": 3, "value": f'{{"type": "key", "key": "{key}"}}'}])
    assert load_agents()["opencode"].account(process, "anthropic", str).holder == key_holder("anthropic", None, key)


@pytest.mark.parametrize(
    ("arguments", "settings", "provider"),
    [
        (["attach", "http://127.0.0.1:1"], "", "anthropic"),
        (["run", "--attach", "http://127.0.0.1:1", "hello"], "", "anthropic"),
        (["--server", "http://127.0.0.1:1"], "", "anthropic"),
        ([], '{"provider": ', "anthropic"),
        ([], json.dumps(settings_with("{file:missing}")), "anthropic"),
        ([], json.dumps(settings_with("beside a subscription")), "anthropic"),
        ([], json.dumps({"provider": {"anthropic": {"options": {"headers": {"X-Api-Key": "k"}}}}}), "anthropic"),
        ([], "", "amazon-bedrock"),
    ],
)
def test_a_credential_that_is_in_doubt_is_none(arguments, settings, provider, start, home, project):
    write_rows(home / ".local/share/opencode/auth.json", [{"anthropic": {"type": "oauth"}}])
    assert paying(start("opencode", AWS_PROFILE="team")) == "login in share"
    (project / "opencode.json").write_text(settings)
    assert paying(start("opencode", *arguments, AWS_PROFILE="team"), provider) is None


def test_a_pane_whose_server_is_gone_has_no_credential_of_its_own(start, serve, home):
    process = start("opencode", ANTHROPIC_API_KEY="the pane's", XDG_DATA_HOME=str(home / "served"))
    serve().end()
    assert paying(process) is None
    heir_of_its_pid = start("other", ANTHROPIC_API_KEY="k", XDG_DATA_HOME=str(home / "served"))
    write_rows(home / ".local/state/opencode/service.json", [{"pid": heir_of_its_pid.pid}])
    assert paying(process) is None
