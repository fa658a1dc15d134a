"""Draw the demo when recovery has moved two agents, and has planned a third's continuation. For `make screenshots`."""

import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from fleetview.demo.run import running_demo
from fleetview.engine.connect import open_fleet
from fleetview.settings.schema import Settings
from fleetview.ui.snapshot import draw_snapshot


def carry_on_until(fleet, name, is_ready, seconds=60):
    """Poll as a console does. Returns that pane."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for pane in fleet.poll().panes:
            if pane.name == name and is_ready(pane):
                return pane
        fleet.wait_for_change(0.2)
    raise AssertionError(f"{name} did not get there in {seconds} s")


def main(path, view="console"):
    with running_demo(Settings()) as options:
        opener = partial(open_fleet, replace(options, is_console=True, carries_out_orders=True))
        with closing(opener()) as fleet:
            web = carry_on_until(fleet, "web", lambda pane: pane.planned)
        draw_snapshot(opener, options.settings, path, pane=web.id, view=view, simulated=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
