"""The JSON of an answer to a dialog."""

from fleetview.core.model.view import Dialog
from fleetview.public import types
from fleetview.public.serialize import export_dialog


def export_answer(name: str, dialog: Dialog, choice: str) -> types.Answer:
    """The arguments are the fields of an `AnswerResult`."""
    return {"name": name, "dialog": export_dialog(dialog), "choice": choice}
