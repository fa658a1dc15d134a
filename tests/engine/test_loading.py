"""Nothing is typed into a resumed agent that shows its input box before it has loaded its conversation."""

import pytest

from tests.engine.test_workers import crash_in_turn, succeed
from tests.support.nights import GO_ON, received_by
from tests.support.waiting import wait_for

LOSES_EARLY_KEYS = """import select, sys, termios, tty
tty.setcbreak(0)
print({screen!r}, end="", flush=True)
if select.select([0], [], [], 3)[0]:
    open({lost!r}, "w").close()
termios.tcflush(0, termios.TCIFLUSH)
"""


@pytest.mark.parametrize("under_shell", [False, True])
def test_a_continuation_waits_for_the_conversation_to_be_drawn(sim, tmux, fleetview, under_shell):
    pane = sim.start("codex", "api", under_shell=under_shell)
    rows = [row for row in tmux.show(pane).splitlines() if row.strip()]
    input_box = rows[max(index for index, row in enumerate(rows) if row.startswith("›")) - 1 :]
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    crash_in_turn(sim, fleetview, "api")
    program = sim.bin / "codex.py"
    lost = sim.home / "lost"
    program.write_text(
        LOSES_EARLY_KEYS.format(screen="\n".join(["", *input_box]), lost=str(lost)) + program.read_text()
    )

    succeed(fleetview, "restart", "api")
    assert not lost.exists()
    fleetview.until("api", outcome="completed")
    assert received_by(fleetview, "api") == ["hello #short", "migrate #hang", GO_ON]
