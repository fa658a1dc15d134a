"""What most monitors do: libtmux's `capture_pane()` on every pane, every 500 ms. It prints as `watch --json` does."""

import json
import sys
import time

import libtmux

INTERVAL = 0.5
_SIGNS = {"Do you want to proceed": "needs_input", "Would you like to run": "needs_input", "ve hit your": "exhausted"}


def main(socket: str) -> None:
    panes, states = libtmux.Server(socket_path=socket).panes, dict[str | None, str]()
    while True:
        began = time.monotonic()
        for pane in panes:
            screen = "\n".join(pane.capture_pane())
            state = next((state for sign, state in _SIGNS.items() if sign in screen), "unknown")
            if states.get(pane.pane_id) != state:
                states[pane.pane_id] = state
                print(json.dumps({"type": "state", "pane": {"id": pane.pane_id, "state": state}}), flush=True)
        time.sleep(max(0.0, began + INTERVAL - time.monotonic()))


if __name__ == "__main__":
    main(sys.argv[1])
