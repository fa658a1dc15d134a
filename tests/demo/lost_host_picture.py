"""Draw the demo when its second host has stopped answering. For `make screenshots`."""

import sys
from contextlib import closing
from pathlib import Path

import psutil
from msgspec.structs import replace

from fleetview.core.model.subscription import Subscription
from fleetview.demo.run import running_demo
from fleetview.engine.connect import open_fleet
from fleetview.settings.schema import Settings
from fleetview.ui.snapshot import draw_snapshot
from tests.demo.recovery_picture import carry_on_until
from tests.support.processes import living


def serving_process(socket):
    """The fleetview of the second host."""
    return living(psutil.Process().children(recursive=True), lambda process: socket in process.cmdline())[0]


def main(path):
    with (
        running_demo(Settings()) as options,
        closing(open_fleet(replace(options, is_console=True, waits_for_hosts=True))) as fleet,
    ):
        nightly = carry_on_until(fleet, "nightly", lambda pane: True)
        fleet.fetch(Subscription(mirrors=(nightly.id,), conversation=nightly.id))
        serving_process(fleet.poll().sources[1].socket).suspend()
        carry_on_until(fleet, "nightly", lambda pane: pane.stale_since)
        draw_snapshot(lambda: fleet, options.settings, path, size=(180, 50), pane=nightly.id, simulated=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
