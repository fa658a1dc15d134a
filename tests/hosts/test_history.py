"""The past of several hosts, behind a real sshd."""

from fleetview.core.model.enums import Outcome
from tests.hosts.test_other_releases import CHANGED, host_running
from tests.support.past import DAY, HOUR, past
from tests.support.past import record as record_with


class _Ledger:
    """What `record` needs of a site."""

    def __init__(self, site):
        self.tmux = site.tmux
        self.ledger = site.home / ".local/state/fleetview/ledger.sqlite"


def record(site, *turns):
    return record_with(_Ledger(site), *turns)


def refs(turns):
    return [turn["ref"] for turn in turns]


def test_turns_search_digest_and_prune_cover_every_host(here, build, fleetview):
    record(here, past(answer="a needle here", ago=2 * HOUR, credential="a"))
    record(build, *[past(ago=9 * DAY)] * 600)
    failed = past("needles", ago=3 * HOUR, outcome=Outcome.CUT_OFF, credential="a")
    record(build, failed, past(continues="t601", ago=HOUR))

    assert len(set(refs(fleetview.json("--all", "turns")))) == 603
    assert refs(fleetview.json("--all", "turns", "--limit", 3)) == ["build/t601", "t1", "build/t602"]
    assert refs(fleetview.json("--all", "turns", "--credential", "build/a")) == ["build/t601"]
    assert refs(fleetview.json("--all", "search", "needle")) == ["t1", "build/t601"]
    digest = fleetview.json("--all", "digest")
    assert (refs(digest["finished"]), digest["failed"][0]["continued_by"]) == (["build/t602", "t1"], "t602")
    assert "finished as build/t602" in fleetview("--all", "digest").stdout
    assert fleetview.json("explain", "build/t601")["outcome"] == "cut_off"

    pruned = fleetview.json("--all", "prune", "--before", "7d", "--yes")
    assert {each["host"]: each["turns"] for each in pruned} == {"local": 0, "build": 600}


def test_a_conversation_on_a_host_comes_back_there(build, fleetview):
    build.sim.start("claude", "other")
    build.sim.start("claude", "api")
    turn = fleetview.json("send", "build/api", "hello #short", "--wait")
    fleetview.json("close", "build/api")
    worker = fleetview.json("reopen", turn["ref"])
    assert (worker["host"], worker["state"], worker["session_id"]) == ("build", "running", turn["session_id"])


def test_a_host_of_an_earlier_release_still_lists_its_turns_and_is_named_as_missing(here, build, fleetview):
    record(here, past(answer="needle"))
    record(build, past(answer="needle", ago=DAY), past(answer="needle", ago=60))
    lacking = "; ".join(f"del METHODS['{name}']" for name in ("turn_page", "search", "digest", "prune"))
    change = f"from fleetview.engine.hosts.wire.methods import METHODS; {lacking}"
    host_running(here, CHANGED.format(change=change), build.environment)

    assert refs(fleetview.json("--all", "turns", "--since", "2h")) == ["t1", "odd/t2"]
    searched = fleetview("--all", "search", "needle")
    assert (searched.exit_code, "upgrade it" in searched.stderr) == (0, True)
    assert "odd" in fleetview.json("--all", "digest")["missing"][0]
    assert fleetview("--all", "prune", "--before", "7d", "--yes").exit_code == 1
