"""What a pane's state and reason would hide, in the words that the console and `status` both use."""

from fleetview.core.model.view import Pane


def remarks(pane: Pane) -> list[str]:
    found = []
    if pane.is_screen_unknown:
        deciding = next((evidence.witness for evidence in pane.evidence if evidence.decided), "transcript")
        found.append(f"screen not recognised, so the {deciding} decides")
    if pane.background:
        found.append(f"{pane.background} still running")
    if pane.queued:
        found.append(f"{len(pane.queued)} queued")
    return found


NO_CARRIER = "nothing is running that would carry the orders out: start `fleetview daemon`, a console or `watch`"
