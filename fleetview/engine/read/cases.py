"""A living pane's evidence: explained, or as the files of a case for a bug report."""

from fleetview.agents.base import TranscriptError
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.view import Explanation, Pane
from fleetview.core.screen.reader import near_misses, screen_parts
from fleetview.core.text.redact import mask_key_like
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.input import PaneInput
from fleetview.host.screens import coloured_screen


def explain_pane(monitor: Monitor, pane: Pane) -> Explanation:
    context = monitor.context
    found = PaneInput(context, monitor.checkpoint(pane).run, pane.name).capture()
    screen = coloured_screen(found.rows, found.width, found.title)
    rulebook = context.rules.of(pane.agent)
    quarantine = None
    for credential in monitor.view.credentials:
        if credential.name == pane.credential:
            quarantine = credential.quarantine
    return Explanation(pane, screen.rows, near_misses(screen, rulebook), quarantine, screen_parts(screen, rulebook))


def case_files(monitor: Monitor, pane: Pane) -> dict[str, str]:
    """The labels are the present verdict. The files will be shared, so whatever looks like a key is masked too."""
    context = monitor.context
    run = monitor.checkpoint(pane).run
    found = PaneInput(context, run, pane.name).capture()
    screen = coloured_screen(found.rows, found.width, found.title)

    outcome = pane.turn.outcome if pane.turn else "none"
    files = {
        "screen.ansi": found.text + "\n",
        "screen.txt": "".join(row + "\n" for row in screen.rows),
        "title.txt": found.title + "\n",
        "index.tsv": f"case\tagent\tstate\toutcome\n.\t{pane.agent}\t{pane.state}\t{outcome}\n",
    }
    if pane.transcript:
        ref = TranscriptRef(pane.transcript, pane.session_id)
        try:
            excerpt = context.intake.excerpt(run, context.agents[pane.agent], ref)
        except TranscriptError as error:
            excerpt = ("-error.txt", f"{error}\n")
        if excerpt:
            ending, text = excerpt
            files[f"transcript{ending}"] = text
    return {name: mask_key_like(text) for name, text in files.items()}
