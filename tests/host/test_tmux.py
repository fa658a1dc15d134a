import pytest

from fleetview.core.model.errors import TmuxError
from fleetview.host.activity import TerminalListener
from fleetview.host.capture import capture
from fleetview.host.keyboard import Keyboard
from fleetview.host.panes import list_panes
from fleetview.host.tmux import NoServerError, Server
from tests.support.scripted import Scripted
from tests.support.waiting import wait_for


@pytest.fixture
def server(tmux):
    return Server(tmux.socket)


def keyboard(server, pane):
    return Keyboard(server, list_panes(server).server, pane.id)


def test_a_server_is_chosen_as_tmux_chooses_it(home, monkeypatch):
    assert Server.choose().socket.startswith(str(home.resolve()))
    monkeypatch.setenv("TMUX", "/a,b/socket,123,0")
    assert [Server.choose().socket, Server.choose(name="work").name] == ["/a,b/socket", "work"]


def test_no_sessions_is_no_panes_and_no_server_is_an_error(tmux, server, home):
    assert list_panes(server).panes == {}
    with pytest.raises(NoServerError):
        list_panes(Server(str(home / "none")))


def test_a_linked_pane_is_listed_once_whatever_its_options_hold(tmux, server):
    pane = tmux.spawn("cat", name="first")
    tmux("new-session", "-d", "-t", "first", "-s", "second")
    tmux("set", "-p", "-t", pane, "@fleetview-name", odd := "tab\there\nnew line #{pid} 日本")
    assert [(one.session, one.name_option) for one in list_panes(server).panes.values()] == [("first", odd)]


def test_a_pane_that_vanishes_costs_no_other_its_capture(tmux, server):
    pane = Scripted(tmux, "api", ["first", "", "%1 123 third"])
    found = capture(server, {"%99": False, pane.id: False, "%98": True})
    assert list(found) == [pane.id]
    assert found[pane.id].rows == ("first", "", "%1 123 third", *[""] * 37)


def test_output_is_heard(tmux, server):
    quiet, loud, listener = Scripted(tmux, "quiet"), Scripted(tmux, "loud"), TerminalListener()
    if not all(listener.listen(pane.id, pane.tty) for pane in list_panes(server).panes.values()):
        pytest.skip("there is no inotify here")
    loud.show(["news"])
    assert (listener.heard(), listener.heard(), quiet.typed) == ({loud.id}, set(), b"")
    listener.close()


def test_keys_reach_one_pane_under_synchronize_panes_and_in_copy_mode(tmux, server):
    named = Scripted(tmux, "named", ["x"])
    neighbour = Scripted(tmux, "neighbour", ["x"], beside=named)
    tmux("set", "-w", "-t", named.id, "synchronize-panes", "on")
    tmux("copy-mode", "-t", named.id)
    keyboard(server, named).press("y\x1b[A\r")
    keyboard(server, neighbour).press(".")
    wait_for(lambda: named.typed == b"y\x1b[A\r" and neighbour.typed == b".")
    assert tmux("list-buffers") == ""


def test_a_paste_is_bracketed_and_whole(tmux, server):
    pane, text = Scripted(tmux, "api"), "Enter C-c ; $(date) #{pid} 'é\"\n" * 4000
    keyboard(server, pane).paste(text)
    wait_for(lambda: pane.typed.endswith(b"\x1b[201~"))
    assert pane.typed.decode() == "\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~"


@pytest.mark.parametrize(
    ("hinder", "cause"),
    [
        (lambda tmux, pane: tmux("copy-mode", "-t", pane.id), "copy mode"),
        (lambda tmux, pane: tmux("select-pane", "-d", "-t", pane.id), "input turned off"),
        (lambda tmux, pane: pane.kill(), "dead"),
        (lambda tmux, pane: tmux("kill-pane", "-t", pane.id), "gone"),
    ],
)
def test_a_paste_that_would_go_astray_is_refused_and_leaves_no_buffer(tmux, server, hinder, cause):
    bystander, pane = Scripted(tmux, "bystander"), Scripted(tmux, "api")
    keys = keyboard(server, pane)
    hinder(tmux, pane)
    with pytest.raises(TmuxError, match=cause):
        keys.paste("one\ntwo")
    assert (pane.typed, bystander.typed, tmux("list-buffers")) == (b"", b"", "")


def test_keys_for_an_earlier_servers_pane_are_refused(tmux, server):
    pane = Scripted(tmux, "api")
    with pytest.raises(TmuxError, match="gone"):
        Keyboard(server, "1-1", pane.id).press("y")


def test_a_first_session_that_begins_during_the_listing_is_listed(tmux, monkeypatch):
    run = Server.run

    def run_after_a_session_has_begun(server, *words, **options):
        if words[0] == "list-sessions":
            tmux.spawn("cat")
        return run(server, *words, **options)

    monkeypatch.setattr(Server, "run", run_after_a_session_has_begun)
    assert list(list_panes(Server(tmux.socket)).panes) == ["%0"]
