"""One account on several hosts, under another name on each."""

import pytest

from tests.support.nights import start_daemon
from tests.support.sites import view_when
from tests.support.waiting import wait_for


def start_on(site, folder, user="ada", name="api"):
    site.sim.sign_in("claude", folder, user)
    return site.sim.start("claude", name, account=folder)


def quarantined(view):
    return sorted(credential.name for credential in view.credentials if credential.quarantines)


def test_a_console_carries_a_limit_and_its_release_between_two_hosts(add_host, console):
    one, two = add_host("one"), add_host("two")
    start_on(one, "work")
    start_on(two, "office")
    start_on(two, "work", user="grace", name="docs")
    fleet = console()
    view_when(fleet, lambda view: len(view.credentials) == 3)
    one.sim.say("%0", "go #limit")
    view = view_when(fleet, lambda view: quarantined(view) == ["one/claude-work", "two/claude-office"])
    assert two.run("send", "api", "go").returncode == 3

    released = next(credential for credential in view.credentials if credential.name == "two/claude-office")
    console().release(released.ref, "topped up")
    view_when(fleet, lambda view: not quarantined(view))
    fleet.close()
    assert one.quarantined() == two.quarantined() == []


def test_one_pick_brings_a_limit_that_nothing_had_watched(here, build, fleetview):
    start_on(here, "home")
    start_on(here, "spare", user="grace", name="docs")
    start_on(here, "spare", user="grace", name="more")
    pane = start_on(build, "work")
    build.sim.say(pane, "go #limit")
    build.tmux.wait_to_show(pane, "hit your")
    assert fleetview("pick").stdout == "claude-home\n"
    assert fleetview("--all", "pick").stdout == "claude-spare\n"
    assert fleetview.quarantined() == ["claude-home"]


def test_a_prompt_for_a_host_is_refused_on_an_account_that_is_spent_here(here, build, fleetview):
    start_on(here, "home")
    start_on(build, "work")
    assert fleetview("send", "api", "go #limit", "--wait").exit_code == 10
    assert fleetview("send", "build/api", "go").exit_code == 3
    refused = fleetview("--all", "send", "--agent", "claude", "go")
    assert (refused.exit_code, "the earliest reset is" in refused.stderr) == (3, True)


@pytest.mark.parametrize("name", ["claude-home", "build/claude-work"])
def test_a_release_from_the_command_line_reaches_both_and_sticks(here, build, fleetview, name):
    start_on(here, "home")
    start_on(build, "work")
    assert build.run("send", "api", "go #limit", "--wait").returncode == 10
    fleetview("--all", "unquarantine", name)
    assert fleetview.quarantined() == build.quarantined() == []
    assert not any(credential["quarantined"] for credential in fleetview.json("--all", "credentials"))


def test_load_counts_across_hosts(here, build, fleetview):
    start_on(here, "a")
    for name in ("one", "two"):
        start_on(here, "b", user="grace", name=name)
        start_on(build, "far", name=name)
    assert fleetview("pick").stdout == "claude-a\n"
    assert fleetview("--all", "pick").stdout == "claude-b\n"


def test_the_daemon_catches_a_host_up_when_its_link_is_back(here, build, fleetview):
    start_on(here, "home")
    start_on(build, "work")
    build.proxy.refuse()
    start_daemon(fleetview)
    fleetview("quarantine", "claude-home", "--reason", "billing")
    assert build.quarantined() == []
    build.proxy.resume()
    wait_for(build.quarantined)
    assert "billing" in build.json("credentials")[0]["reason"]


def test_a_limit_on_a_shared_account_is_one_notification(here, build, console):
    start_on(here, "home")
    start_on(build, "work")
    fleet = console()
    view_when(fleet, lambda view: len(view.credentials) == 2)
    build.sim.say("%0", "go #limit")
    view_when(fleet, lambda view: len(quarantined(view)) == 2)
    here.sim.say("%0", "afterwards #permission")
    alerts = []
    wait_for(lambda: alerts.extend(fleet.alerts()) or "needs_input" in [alert.kind for alert in alerts])
    assert [alert.title.count("claude-") for alert in alerts if alert.kind == "quarantine"] == [1]


def test_a_quarantine_names_the_hosts_that_have_not_learnt_of_it(here, add_host, fleetview):
    start_on(here, "home")
    add_host("told")
    add_host("down").proxy.refuse()
    add_host("watched").ssh.force_command("fleetview --read-only serve --stdio")
    warnings = fleetview("--all", "quarantine", "claude-home").stderr
    untold = [name for name in ("told", "down", "watched") if f"{name} has yet to learn" in warnings]
    assert untold == ["down", "watched"]
