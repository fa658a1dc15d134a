"""What finished, what failed, what recovery did, and what waits."""

from fleetview.core.model.enums import Outcome
from tests.support.nights import configure, start_daemon
from tests.support.past import DAY, HOUR, ids_of, past, record
from tests.support.scripted import Scripted, asking, prompt
from tests.support.waiting import wait_for


def test_it_counts_by_when_a_turn_ended_and_lists_undone_work_first(tmux, fleetview):
    long_one = past("long", ago=DAY, settled_at=past(ago=60).settled_at)
    cut = {"outcome": Outcome.CUT_OFF, "error": "cut short"}
    record(fleetview, past("early", ago=9 * HOUR), long_one, past("undone", **cut), past("mended", **cut))
    record(fleetview, past(continues="t4", **cut), past(continues="t5"))
    Scripted(tmux, "api", asking("❯ clean up")).write(prompt("clean up"))
    fleetview.until("api", needs_operator=True)

    digest = fleetview.json("digest", "--since", "8h")
    assert digest["counts"] == {"finished": 2, "failed": 3, "failed_then_finished": 2, "recovery": 0, "working": 0}
    assert ids_of(digest["finished"]) == ["t2", "t6"]
    assert [(turn["id"], turn["continued_by"], turn["continued_outcome"]) for turn in digest["failed"]] == [
        ("t3", None, None),
        ("t5", "t6", "completed"),
        ("t4", "t6", "completed"),
    ]
    assert [pane["name"] for pane in digest["waiting"]] == ["api"]

    text = fleetview("digest", "--limit", 1).stdout
    assert "3 finished; 3 failed, 2 of them finished later; 1 waiting for you" in text
    assert (text.count("and 2 more"), "cut short" in text, "t5" in text) == (2, True, False)


def test_it_tells_of_a_move_and_its_continuation(sim, fleetview):
    sim.start("codex", "api", account="a")
    sim.folder("codex", "b")
    configure(sim, fleetview, accounts="ab", failover=True, failover_after=0)
    start_daemon(fleetview, sim.environment())
    assert fleetview("send", "api", "hello #short", "--wait").exit_code == 0
    sim.spend("codex", "a")
    assert fleetview("send", "api", "go on #short", "--wait", "--follow").exit_code == 0
    wait_for(lambda: all(order["state"] == "done" for order in fleetview.json("orders")))

    digest = fleetview.json("digest")
    assert [(order["kind"], order["turn"]) for order in digest["recovery"]] == [("continue", "t3"), ("restart", None)]
    text = fleetview("digest").stdout
    assert ("moved it from codex-a to codex-b" in text, "finished as t3" in text) == (True, True)
    spent = fleetview.json("usage")
    assert digest["usage"]["output"] == sum(row["output"] for row in spent) > 0
    assert f"Cost at list price: ${digest['usage']['cost']:.2f}" in text
    assert fleetview.json("digest", "--since", "0s")["recovery"] == []
