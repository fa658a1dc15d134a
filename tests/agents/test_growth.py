"""The work on a turn grows no faster than its steps and its subagents."""

import os
import sqlite3
from contextlib import closing
from copy import deepcopy

import pytest

from fleetview.agents.base import Reach
from fleetview.agents.registry import load_agents
from fleetview.agents.toolkit import counter
from fleetview.agents.toolkit.decoding import DecodingPass
from fleetview.agents.toolkit.folder_index import file_with_key
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.conversation import ConversationBuilder
from fleetview.core.model.observation import Timers
from fleetview.core.model.screen import Screen
from fleetview.diagnose.explain import Case, Explainer
from fleetview.diagnose.files import as_cli_wrote_it
from fleetview.host.tail import open_tail
from tests.agents.samples import JSONL_FIXTURES, opened
from tests.support.long_turns import STEPS, SUBAGENTS, Shape, write_long_turn
from tests.support.work import lines_run

FEW, MANY = 4, 16
SHAPES = {**STEPS, **{f"subagents of {name}": shape for name, shape in SUBAGENTS.items()}}


def work_on(shape, copies, folder):
    """That of judging a turn, saving it as a case, showing it, counting its tokens and finding its subagents."""
    path = write_long_turn(shape, copies, folder)
    explainer = Explainer(Timers())
    agent, binding = opened(shape.agent, path)

    def do_everything():
        turn = explainer.explain(Case(Screen(("",), ""), shape.agent, path)).pane.turn
        agent.excerpt(binding)
        ConversationBuilder(agent.page(binding, None).records).with_ledger([turn], turn)
        agent.count(binding, None, Reach())
        for child in turn.subagents:
            agent.subagent_transcript(binding, child)
        assert turn.steps >= copies
        assert len(turn.subagents) == (copies if shape in SUBAGENTS.values() else 0)

    return lines_run(do_everything)


@pytest.mark.parametrize("name", SHAPES)
def test_no_function_does_more_than_its_share_for_a_longer_turn(name, tmp_path, monkeypatch):
    monkeypatch.setattr(counter, "_TASKS_KEPT", 2)  # so that this bound is reached in both turns
    few = work_on(SHAPES[name], FEW, tmp_path / "few")
    many = work_on(SHAPES[name], MANY, tmp_path / "many")
    # Four times the turn is four times the work, and sixteen times where that is quadratic.
    growing = [function for function, lines in many.items() if lines > max(8 * few[function], MANY * MANY / 3)]
    # To sort a folder's paths takes a little more than linear time, and depends on their order.
    assert [function for function in growing if not function.startswith("PurePath.")] == []


def database_steps(database, function):
    steps = []
    database.set_progress_handler(lambda: steps.append(1), 1)
    function()
    return len(steps)


def test_the_parts_of_a_saved_message_are_found_without_reading_the_others(tmp_path):
    def steps_to_find_one(copies):
        agent, binding = opened("opencode", write_long_turn(STEPS["opencode"], copies, tmp_path / str(copies)))
        dump = tmp_path / "transcript.sql"
        dump.write_text(agent.excerpt(binding)[1])
        with as_cli_wrote_it(dump) as path, closing(sqlite3.connect(path)) as database:
            return database_steps(database, lambda: database.execute("SELECT * FROM part WHERE message_id = ''"))

    assert steps_to_find_one(MANY) == steps_to_find_one(FEW)


def test_the_prompt_of_a_long_subagent_is_not_sought_anew_for_each_response(tmp_path, monkeypatch):
    steps = []
    connect = sqlite3.connect

    def connect_and_count(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_trace_callback(steps.append)
        return database

    def queries_to_count(copies):
        path = write_long_turn(Shape("opencode/delegate", "0-4 5* 6-10 11* 12"), copies, tmp_path / str(copies))
        agent, binding = opened("opencode", path)
        steps.clear()
        responses = agent.count(binding, None, Reach()).responses
        assert sum(response.delegated_at is not None for response in responses) == copies
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", connect_and_count)
    assert 0 < queries_to_count(MANY) == queries_to_count(FEW)


def test_a_snapshot_shows_every_change_that_a_row_without_records_makes():
    for path in JSONL_FIXTURES:
        with open_tail(path) as tail:
            decoding = DecodingPass(str(path), load_agents()[path.parent.name].decoder, tail, {})
            decoder = decoding.decoder
            for line in tail.lines_from(0):
                row = JsonObject.parse(line.data)
                snapshot, memory = decoder.snapshot(row), deepcopy(decoder.memory)
                decoding.records.clear()
                decoding.take(line)
                if not decoding.records:
                    assert (decoder.snapshot(row) == snapshot) == (decoder.memory == memory), (path, line.start)


def words_in(file):
    return file.read_text().split() or None


@pytest.mark.parametrize("is_old", [False, True])
def test_an_index_follows_files_that_come_late_are_written_late_or_go(tmp_path, is_old):
    folder = tmp_path / "runs"

    def found(key):
        file = file_with_key(folder, key, words_in)
        return file.name if file else None

    def change_folder(change):
        """A new folder keeps its time, as on a file system whose times are coarse."""
        before = folder.stat().st_mtime_ns
        change()
        after = before - 10**12 if is_old else before
        os.utime(folder, ns=(after, after))

    assert found("a") is None
    folder.mkdir()
    change_folder((folder / "first").touch)
    assert found("a") is None
    (folder / "first").write_text("a")
    assert found("a") == "first"
    change_folder(lambda: (folder / "second").write_text("b"))
    assert found("b") == "second"
    change_folder(lambda: (folder / "first").rename(folder / "third"))
    assert found("a") == "third"
    change_folder((folder / "second").unlink)
    assert found("b") is None
