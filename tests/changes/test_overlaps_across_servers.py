"""Two tmux servers of one host can share a checkout, and two hosts cannot."""

from fleetview.core.merging import QualifiedViews, merged_view
from fleetview.core.model.changes import Overlap
from fleetview.core.model.enums import State
from fleetview.core.model.ids import SourceId
from fleetview.core.model.source import Source
from fleetview.core.model.view import FleetView, Pane


def view_with_a_writer(name, source):
    pane = Pane("%0", name, "", "claude", State.WORKING, cwd="/src", worker="w1", writing=("/src/a.py", "/tmp/log"))
    return QualifiedViews(source).of(FleetView(0, "", (pane,)), Source(source))


def test_agents_on_two_servers_of_one_host_are_warned_of_each_other():
    sources = {"api": SourceId(), "web": SourceId(server="work"), "far": SourceId("build")}
    view = merged_view([view_with_a_writer(name, source) for name, source in sources.items()], 0)
    assert {pane.name: pane.overlaps for pane in view.panes} == {
        "api": (Overlap("a.py", ("web",)),),
        "web": (Overlap("a.py", ("api",)),),
        "far": (),
    }
