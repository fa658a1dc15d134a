"""Readings of one account on several hosts."""

from fleetview.core.model.ids import Ref
from fleetview.core.model.usage import Grouping
from tests.hosts.test_other_releases import CHANGED, host_running
from tests.support.meters import cache_usage, five_hours, start_codex_at
from tests.support.waiting import wait_for


def test_work_over_all_hosts_avoids_an_account_that_another_host_has_found_nearly_spent(here, build, fleetview):
    here.sim.sign_in("claude", "home", "ada")
    here.sim.start("claude", "api", account="home")
    cache_usage(build.sim.sign_in("claude", "work", "ada"), 95)
    cache_usage(build.sim.sign_in("claude", "spare", "grace"), 10)
    for name, account in (("one", "work"), ("two", "spare"), ("three", "spare"), ("four", "spare")):
        build.sim.start("claude", name, account=account)
    assert fleetview("--all", "pick").stdout == "build/claude-spare\n"
    assert five_hours(fleetview.json("credentials")) == {"claude-home": 95}
    sent = fleetview.json("--all", "send", "--agent", "claude", "go #short", "--wait")
    assert sent["credential"] == "claude-spare"


def test_a_console_tells_once_of_an_account_that_two_hosts_warn_of(here, build, console, fleetview):
    start_codex_at(here.sim, 92, "api", "home", "ada")
    start_codex_at(build.sim, 94, "web", "work", "ada")
    fleet = console()
    alerts = []

    def has_seen(number_of_warnings):
        alerts.extend(fleet.alerts())
        return [event.type for event in fleet.poll().events].count("nearly_spent") == number_of_warnings

    wait_for(lambda: has_seen(0) and len(fleet.poll().panes) == 2)
    for number, site in enumerate((here, build), 1):
        site.sim.say("%0", "go #short")
        wait_for(lambda: has_seen(number))  # noqa: B023
    console().quarantine(Ref("codex-work", "build"), None, "the last thing to tell")
    wait_for(lambda: has_seen(2) and any(alert.kind == "quarantine" for alert in alerts))
    assert [alert.title for alert in alerts if alert.kind == "headroom"] == ["codex-home: nearly spent"]


def test_a_console_can_tell_which_host_is_missing_from_an_answer(here, console):
    here.sim.start("claude", "api")
    here.configure('[[hosts]]\nname = "gone"\ncommand = ["false"]')
    fleet = console()
    fleet.usage(Grouping.DAY)
    assert [warning.partition(":")[0].split()[0] for warning in fleet.warnings()] == ["gone"]


def test_a_host_that_ignores_readings_is_ranked_by_those_of_the_others(here, build, fleetview):
    build.sim.sign_in("claude", "work", "ada")
    build.sim.start("claude", "web", account="work")
    deaf = "import fleetview.core.credentials.news as news; news._KINDS -= {'reading'}"
    host_running(here, CHANGED.format(change=deaf), build.environment)
    cache_usage(here.sim.sign_in("claude", "home", "ada"), 95)
    cache_usage(here.sim.sign_in("claude", "spare", "grace"), 10)
    for name, account in (("one", "home"), ("two", "spare"), ("three", "spare"), ("four", "spare")):
        here.sim.start("claude", name, account=account)
    assert fleetview("--all", "pick").stdout == "claude-spare\n"
    assert five_hours(fleetview.json("--all", "credentials")) == {"claude-home": 95, "claude-spare": 10}
