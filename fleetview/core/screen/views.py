"""Tells when what is typed into a pane would not become a prompt of its conversation."""

from fleetview.core.screen.matching import first_hit
from fleetview.core.screen.rules import Rulebook
from fleetview.core.screen.structure import Structure
from fleetview.core.screen.wrapping import wording

_SHELL_MODE = "its input box is in shell mode; Esc or Backspace leads back"


def find_view(structure: Structure, rulebook: Rulebook) -> str:
    """What the pane shows or does instead, and how the operator gets back. Empty if it takes prompts."""
    if structure.view:
        return structure.view
    if _is_in_shell_mode(structure):
        return _SHELL_MODE
    for rule in rulebook.view_rules:
        for region in rule.regions:
            block = structure.frame.get(region)
            if block and first_hit((rule,), wording(block, rulebook.layout)):
                return rule.view
    return ""


def _is_in_shell_mode(structure: Structure) -> bool:
    """CLIs agree on an exclamation mark in the prompt sign's place."""
    if structure.draft is None:
        return False
    text = structure.canvas.text
    start = text.rfind("\n", 0, structure.draft.offset) + 1
    return text[start : structure.draft.offset + 1].lstrip(" │┃").startswith("!")
