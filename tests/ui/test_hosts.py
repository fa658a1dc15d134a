"""Several servers and hosts in one console."""

import random
import threading

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import HERE, SourceId
from fleetview.core.model.source import Source, SourceState
from fleetview.engine.fleet import AfterLimit, StartRequest
from fleetview.ui.actions.table import ACTIONS
from fleetview.ui.lines.styles import STALE
from fleetview.ui.lines.text import text_of
from fleetview.ui.typed_keys import Typing
from tests.ui import sample
from tests.ui.driving import Operator
from tests.ui.fake_fleet import FakeFleet
from tests.ui.piloting import piloted, running
from tests.ui.several_hosts import (
    BOX,
    BUILD,
    GPU,
    HEALTHY,
    PANES,
    TIMED_OUT,
    TROUBLED,
    UNKNOWN_KEY,
    WORK,
    FakeHosts,
    live,
    on,
    silenced,
    spent_on,
    view_of,
    working,
)

CALM = view_of([working(1, "web"), on(GPU, working(1, "evals"))], [live(HERE), live(GPU)])


def console(view=TROUBLED, **options):
    return Operator(FakeHosts(view), **options)


def change_to(operator, view):
    operator.fleet.view = view
    return operator.look()


def row_with(operator, *words):
    return next(row for row in operator.rows if all(word in row for word in words))


def headings(operator):
    return [row.heading for row in operator.state.agents.rows if row.heading]


# Naming


@pytest.mark.parametrize("sources", [(live(HERE),), (live(HERE), live(WORK))], ids=["one", "another with no agent"])
def test_no_host_is_named_while_all_agents_are_on_one_server(sources):
    assert Operator(FakeFleet(replace(sample.VIEW, sources=sources))).screen == Operator().screen


def test_the_host_is_named_wherever_an_agent_is():
    operator = console(HEALTHY).select("build/release")
    assert row_with(operator, "notes", "DONE").split()[1:3] == ["notes", "local@work"]
    assert row_with(operator, "2 Raw", "build/release  %2")
    assert row_with(operator, "14:17:50", "release", "build")
    assert "build/release asks" in operator.screen
    assert "Interrupt build/release?" in operator.press("I").screen
    assert "Interrupted build/release" in operator.press("y").screen
    assert row_with(operator.press("W"), "w1", "notes", "local@work")
    assert row_with(operator.press("escape", "w"), "local/notes@work")


def test_sources_come_and_go():
    alone = view_of([working(1, "web")], [live(HERE)])
    operator = console(alone)
    assert "HOST" in change_to(operator, CALM).press("b").screen
    assert "HOST" not in change_to(operator, alone).screen
    assert (operator.listed, operator.press("b").state.grouping) == (["web"], "session")


def test_grouping_goes_by_host_and_by_account():
    operator = console()
    assert headings(operator.press("b")) == ["build", "local", "gpu", "local@work"]
    assert row_with(operator, "▾ gpu", "no news for 2m")
    sizes = {row.heading: len(row.panes) for row in operator.press("b", "b").state.agents.rows if row.heading}
    assert sizes == {"build/team-b": 1, "team-a": 3, "gpu/research": 2, "team-b": 2, "openai-1": 1}


@pytest.mark.parametrize(
    ("words", "listed"),
    [
        ("host:build web", ["build/web"]),
        ("host:local@work", ["local/notes@work"]),
        ("host:g", ["gpu/evals", "gpu-2/evals"]),
        ("host:gpu", ["gpu/evals"]),
        ("host:nowhere", []),
    ],
)
def test_filtering_by_host(words, listed):
    panes = [*PANES[:7], PANES[8], on(SourceId("gpu-2"), working(1, "evals"))]
    operator = console(replace(HEALTHY, panes=tuple(panes)))
    operator.state.set_filter(words)
    assert sorted(operator.listed) == sorted(listed)


def test_namesakes_are_acted_on_apart():
    operator = console(HEALTHY).select("build/web").press("s", "f")
    operator.select("local/web").press("s", "c")
    assert operator.fleet.calls == [("settle", "build/t3", Outcome.FAILED, ""), ("settle", "t3", Outcome.COMPLETED, "")]


def test_a_lost_worker_is_addressed_on_its_own_server():
    lost = on(WORK, sample.lost(14, "search"))
    operator = console(replace(HEALTHY, lost=(lost,))).select("local/search@work").press("X", "y")
    assert operator.fleet.calls == [("close_worker", "local/w14@work", False)]


def test_a_hosts_path_is_not_taken_for_one_in_this_home(home):
    panes = [working(1, "web", cwd=f"{home}/web"), on(GPU, working(1, "evals", cwd=f"{home}/evals"))]
    operator = console(replace(CALM, panes=tuple(panes)), size=(300, 50))
    assert "~/web" in operator.select("local/web").screen
    assert f"{home}/evals" in operator.select("gpu/evals").screen


# Stale sources


def test_stale_rows_stay_dimmed_with_their_age_and_are_not_counted():
    operator = console()
    line = next(line for line in operator.controller.tiles[1].lines if "evals" in text_of(line))
    assert "no news for 2m" in text_of(line)
    assert {span.ink for span in line if "WORKING" in span.text or "evals" in span.text} == {STALE}
    assert all(part in operator.rows[0] for part in ("4 need you", "2 stale (1 in need)", "2 working"))
    assert "gpu/train" not in {operator.press("n").selected for _ in range(4)}
    assert "as of 14:17:40" in operator.select("gpu/train").screen and "gpu/train asks" not in operator.screen


@pytest.mark.parametrize("width", [40, 60, 80, 200])
@pytest.mark.parametrize(
    "view",
    [
        silenced(CALM, GPU),
        silenced(CALM, GPU, error="connecting"),
        replace(CALM, sources=(*CALM.sources, UNKNOWN_KEY)),
        TROUBLED,
    ],
    ids=["lost", "connecting", "attention", "both"],
)
def test_the_status_line_never_says_that_all_is_well_while_a_source_is_silent(view, width):
    status = console(view, size=(width, 24), read_only=True).rows[0]
    assert "live" not in status and "none needs" not in status
    assert any(word in status for word in ("UNREACHABLE", "NEEDS YOU", "DOWN", "connecting"))


@pytest.mark.parametrize("key", "YD#ipOIoasxurcRmXet")
def test_a_stale_agent_takes_no_action(key):
    operator = console().select("gpu/train").wait(1).press(key)
    assert "Nothing can be done with gpu/train: gpu is unreachable" in operator.screen
    assert (operator.app.overlay, operator.state.typing, operator.fleet.calls) == (None, None, [])


def test_a_stale_answer_is_neither_gone_to_nor_read():
    unread = replace(CALM, panes=(CALM.panes[0], replace(CALM.panes[1], unread=True)))
    operator = console(silenced(unread, GPU)).select("local/web")
    assert operator.press("n").selected == "local/web"
    jobs = delay_replies(operator)
    operator.select("gpu/evals").press("2").wait(2)
    assert jobs == []


@pytest.mark.parametrize("keys", ["R", "X", "c", "Wc", "WX"])
def test_a_silent_hosts_lost_worker_takes_no_action(keys):
    lost = on(GPU, sample.lost(14, "search", went_with_server=True))
    operator = console(silenced(replace(CALM, lost=(lost,)), GPU)).select("gpu/search")
    operator.fleet.workers = lambda: [lost]
    assert "Nothing can be done with gpu/search: gpu is unreachable" in operator.press(*keys).screen
    assert operator.app.overlay is None


def test_marks_leave_stale_agents_out():
    operator = console(HEALTHY).select("gpu/evals").press("space").select("build/web").press("space")
    change_to(operator, TROUBLED).press("I")
    assert "Interrupt build/web?" in operator.screen
    assert operator.state.kept_notices[-1].text == "Leaving out gpu/evals: gpu is unreachable"
    assert operator.press("y").fleet.calls == [("interrupt", "build/%3")]
    assert len(operator.press("escape", "*").state.marked) == 7
    assert len(operator.press("*").select("gpu/evals").press("space").state.marked) == 0


def test_a_prompt_is_kept_if_its_host_goes_while_it_is_written():
    operator = console(HEALTHY).select("gpu/evals").press("p").write("go")
    change_to(operator, TROUBLED).press("enter")
    assert "gpu is unreachable, so nothing was done to gpu/evals" in operator.screen
    assert (operator.fleet.calls, operator.state.drafts.take()) == ([], "go")


def test_typing_does_not_resume_when_its_host_comes_back():
    operator = console(HEALTHY).select("gpu/evals").press("i", "a")
    change_to(operator, TROUBLED).press("b")
    change_to(operator, HEALTHY).press("enter")
    assert operator.fleet.calls == [("type", "gpu/%2", "a")]
    assert "gpu was cut off, and keys go nowhere" in operator.rows[-1]


def test_a_loss_and_a_return_are_told_once():
    operator = console(silenced(CALM, GPU, error="connecting"))
    for view in (CALM, silenced(CALM, GPU), silenced(CALM, GPU, error="refused"), CALM, replace(CALM, at=CALM.at + 1)):
        change_to(operator, view)
    assert [notice.text for notice in operator.state.kept_notices] == [
        f"gpu is unreachable: {TIMED_OUT}",
        "gpu is back",
    ]
    assert "Queued for gpu/evals" in operator.select("gpu/evals").press("p", "a", "enter").screen


def test_a_screen_that_is_on_its_way_is_waited_for_calmly():
    operator = console(HEALTHY).select("local/api-1")
    operator.fleet.yet_to_arrive.add("build/%3")
    panels = operator.select("build/web").controller.tiles[2:4]
    assert all("waiting for build…" in text_of(tile.lines[-1]) for tile in panels)
    assert not any(text_of(line).strip("│ ") for tile in panels for line in tile.lines[1:-1])
    assert "This shows again once build is back" in change_to(operator, silenced(HEALTHY, BUILD)).screen


# The hosts dialog


def test_the_hosts_dialog_says_how_each_stands_and_retries():
    operator = console(read_only=True).press("H")
    assert row_with(operator, "build", "live", "2h1m", " 3 ", "48 ms", "0.3.0")
    assert row_with(operator, "gpu", "RECONNECTING", "2m") and TIMED_OUT in operator.screen
    assert row_with(operator, "▸ box", "ATTENTION") and "Run `ssh me@box` once" in operator.screen
    assert operator.press("r").fleet.checks == 2
    change_to(operator, replace(HEALTHY, sources=(*HEALTHY.sources, live(BOX))))
    assert "ATTENTION" not in operator.screen
    assert operator.press("k", "f").listed == ["gpu/train", "gpu/evals"]


def test_the_hosts_dialog_lists_the_agents_of_one_server():
    assert console(HEALTHY).press("H", "j", "f").listed == ["local/notes@work"]


def test_next_goes_to_a_host_that_needs_the_operator_once_no_agent_does():
    assert "no news from gpu" in console(silenced(CALM, GPU)).press("n").screen
    assert "Run `ssh me@box`" in console(replace(CALM, sources=(*CALM.sources, UNKNOWN_KEY))).press("n").screen


def test_settings_that_already_use_its_key_keep_working():
    assert "Help" in console(keys={"help": "H"}).press("H").screen


def test_what_a_host_says_stays_text():
    words = "[bold red]x[/] \x1b]0;title\x07\x1b[2J\nend"
    odd = SourceId("gpu", words)
    source = Source(odd, words, SourceState.ATTENTION, 1.0, words, words)
    pane = on(odd, working(1, words, credential=words), stale_since=1.0)
    operator = console(replace(CALM, panes=(pane,), sources=(live(HERE), source)))
    operator.fleet.yet_to_arrive.add(pane.id)  # The engine makes a screen printable as it arrives.
    for key in ("b", "w", "H"):
        lines = [line for tile in operator.press(key).controller.tiles for line in tile.lines]
        assert [text_of(line) for line in lines if not text_of(line).isprintable()] == []
    assert "✗ [bold red]x[/]" in operator.screen


# Accounts


def test_one_account_on_several_hosts_is_one_credential_and_one_incident():
    operator = console()
    assert row_with(operator, "team-a", "local+build", "QUARANTINED", " 3")
    assert row_with(operator, "3 agents", "2 hosts", "one incident: local/api-1")
    assert row_with(operator, "research", "? stale")
    assert "■ 1 quarantined" in operator.rows[0]
    assert [account.hosts for account in operator.state.accounts.all if account.bare_name == "team-b"] == [
        ("local", "build"),
        ("build",),
    ]


def test_an_account_is_changed_on_one_host_that_is_live():
    operator = console(HEALTHY).press("4", "u", "y")
    change_to(operator, silenced(silenced(HEALTHY, HERE), WORK)).press("x", "y")
    assert operator.fleet.calls == [("release", "team-a", ""), ("quarantine", "build/main", None, "")]
    operator.state.selected_credential = "openai-1"
    assert "No host that has openai-1 is reachable" in operator.press("x").screen


def test_a_silent_host_does_not_keep_a_released_account_quarantined():
    released = replace(HEALTHY.credentials[0], quarantines=())
    view = replace(HEALTHY, credentials=(released, *HEALTHY.credentials[1:]))
    operator = console(view)
    assert operator.press("4", "u", "y").fleet.calls == [("release", "build/main", "")]
    assert "quarantined" not in change_to(operator, silenced(view, BUILD)).rows[0]


def test_an_incident_moves_to_the_same_account_whatever_each_host_calls_it():
    operator = console(HEALTHY).press("n", "n", "c", "j", "y")
    assert {call[1]: call[2] for call in operator.fleet.calls} == {
        "%1": "team-b",
        "%2": "team-b",
        "build/%1": "build/second",
    }


def test_an_agent_is_not_moved_to_a_namesake_of_the_account():
    credentials = tuple(each for each in HEALTHY.credentials if each.name != "build/second")
    operator = console(replace(HEALTHY, credentials=credentials)).select("local/api-1").press("c", "j", "a")
    assert [call[1] for call in operator.fleet.calls] == ["%1", "%2"]
    assert "build has no login to the account of team-b" in operator.screen


def test_an_incident_is_recovered_host_by_host():
    calls = console(HEALTHY).press("n", "n", "r", "w").fleet.calls
    assert calls == [("recover", "%1", "%2", AfterLimit.STAY), ("recover", "build/%1", AfterLimit.STAY)]


def test_the_stale_are_not_folded_into_a_live_incident():
    panes = (*PANES, spent_on(GPU, 3, "api-4", "research"))
    shared = replace(HEALTHY.credentials[-1], account="a")
    view = replace(HEALTHY, panes=panes, credentials=(*HEALTHY.credentials[:-1], shared))
    assert "4 agents  3 hosts" in console(view).screen
    assert "3 agents  2 hosts" in console(silenced(view, GPU)).screen


# Starting


def test_a_worker_is_started_on_the_chosen_host_with_its_own_paths_and_credentials():
    operator = console().press("S", "tab", "b", "tab", "tab").write("~/code").press("tab", "right")
    assert "‹second› team-b" in operator.screen
    request = StartRequest("claude", folder="~/code", credential="second", host="build")
    assert operator.press("enter").fleet.calls == [("start", request)]


# Slow hosts


@piloted
async def test_a_host_that_hangs_delays_no_other():
    fleet = FakeHosts(HEALTHY)
    hang = threading.Event()
    note = fleet._note
    fleet._note = lambda *call: (hang.wait(20) if call[1].startswith("gpu/") else None, note(*call))
    async with running(fleet.open) as ui:
        await ui.see("9 agents")
        for pane, keys in (("gpu/%2", "ab"), ("build/%3", "c"), ("%3", "d")):
            ui.app.controller.navigation.reveal(pane)
            await ui.press("i", *keys, "enter", "ctrl+]", "p", "x", "enter")
        await ui.until(lambda: len(fleet.calls) == 6)
        assert not any(call[1].startswith("gpu/") for call in fleet.calls)
        hang.set()
        await ui.until(lambda: len(fleet.calls) > 7 and ("type", "gpu/%2", "\r") in fleet.calls)
    assert "".join(call[2] for call in fleet.calls if call[:2] == ("type", "gpu/%2")) == "ab\r"


def test_letters_that_wait_for_a_host_go_together_and_other_keys_alone():
    fleet = FakeHosts(HEALTHY)
    typing = Typing(fleet.pane("build/%3"))
    typing.unsent += ["l", "s", "\r", "\x1b", "a", "b"]
    for _ in range(6):
        typing.send(fleet)
    assert [call[2] for call in fleet.calls] == ["ls", "\r", "\x1b", "ab"]


@pytest.mark.parametrize("seed", range(3))
def test_no_key_reaches_a_silent_host_while_sources_come_and_go(seed):
    """The fake refuses such a call as the engine does, which would show as a failure."""
    chance = random.Random(seed)
    views = [HEALTHY, TROUBLED, silenced(TROUBLED, BUILD), CALM, view_of([working(1, "web")], [live(HERE)])]
    keys = [action.keys.split()[0] for name, action in ACTIONS.items() if name not in ("palette", "filter", "start")]
    operator = console(size=chance.choice([(80, 24), (160, 40)]))
    for _ in range(60):
        if operator.app.overlay:
            operator.press("escape")
        elif chance.random() < 0.2:
            change_to(operator, chance.choice(views))
        else:
            operator.press(chance.choice(keys), "ctrl+]")
    assert not [notice for notice in operator.state.kept_notices if "not connected" in notice.text]


# Replies that come late, or never


def delay_replies(operator):
    """Returns the jobs that are submitted from now on, for the test to run."""
    jobs = []
    operator.state.submit = jobs.append
    return jobs


def reply_to(operator, jobs):
    while jobs:
        jobs.pop(0).run(lambda: operator.fleet)()
    return operator.look()


@pytest.mark.parametrize(
    ("name", "keys", "goes"),
    [("build/web", "o", True), ("build/web", "op", False), ("local/web", "oj", True)],
)
def test_a_slow_host_gets_the_terminal_only_if_the_operator_still_waits(name, keys, goes):
    operator = console(HEALTHY).select(name)
    jobs = delay_replies(operator)
    reply_to(operator.press(*keys), jobs)
    assert (operator.app.handed_to is not None) is goes


def test_asking_twice_goes_to_a_hosts_pane_once():
    operator = console(HEALTHY).select("build/web")
    commands = []
    operator.app.hand_over = lambda command, _: commands.append(command)
    jobs = delay_replies(operator)
    assert "Going to build/web" in operator.press("o", "o").screen
    assert "Going to" not in reply_to(operator, jobs).screen
    assert len(commands) == 1


def test_an_answer_that_waits_for_its_host_says_so():
    operator = console(HEALTHY).select("build/release").wait(1)
    jobs = delay_replies(operator)
    assert "Answering build/release" in operator.press("Y").screen
    assert "Answered build/release" in reply_to(operator, jobs).screen


@pytest.mark.parametrize(("name", "is_told"), [("gpu/evals", False), ("local/web", True)])
def test_a_host_that_will_not_mark_an_answer_as_read_is_no_failure(name, is_told):
    operator = console(replace(CALM, panes=tuple(replace(pane, unread=True) for pane in CALM.panes)))
    refused = []

    def refuse(*call):
        refused.append(call[0])
        raise FleetviewError("--read-only forbids every action")

    operator.fleet._note = refuse
    operator.select(name).press("2").wait(2)
    assert refused == ["mark_read"]
    assert bool(operator.state.kept_notices) is is_told


@piloted
async def test_what_still_waits_when_a_host_falls_silent_is_never_sent():
    fleet = FakeHosts(HEALTHY)
    hang = threading.Event()
    entered = threading.Event()
    note = fleet._note
    fleet._note = lambda *call: (entered.set(), hang.wait(20), note(*call))
    async with running(fleet.open) as ui:
        await ui.see("9 agents")
        ui.app.controller.navigation.reveal("gpu/%2")
        await ui.press("s", "f")
        await ui.until(entered.is_set)
        await ui.press("I", "y", "i", "a", "enter", "b", "ctrl+]")
        fleet.view = silenced(HEALTHY, GPU)
        await ui.see("Could not type into gpu/evals")
        fleet.view = HEALTHY
        await ui.see("gpu is back")
        hang.set()
        await ui.press("s", "c")
        await ui.until(lambda: any(Outcome.COMPLETED in call for call in fleet.calls))
        failures = [notice.text for notice in ui.app.state.kept_notices if notice.text.startswith("Could not")]
    assert [call[0] for call in fleet.calls] == ["settle", "settle"]
    assert failures == [
        "Could not interrupt gpu/evals: gpu is unreachable, so it was not sent",
        "Could not type into gpu/evals: gpu is unreachable, so it was not sent",
    ]
