"""Whether the newest prompt on a screen is one that no turn has accounted for."""

from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn_state import ScreenHistory
from fleetview.core.text.match import same_message

_COMMAND_PREFIXES = ("/", "!")


def newest_prompt(parsed: ParsedScreen) -> str:
    return parsed.prompts[-1] if parsed.prompts else ""


def has_new_prompt(history: ScreenHistory, parsed: ParsedScreen) -> bool:
    prompt = newest_prompt(parsed)
    if not prompt or prompt.startswith(_COMMAND_PREFIXES):
        return False
    if not same_message(prompt, history.prompt):
        return True
    return parsed.prompts.count(prompt) > history.prompt_count


def follows_known_prompt(history: ScreenHistory, parsed: ParsedScreen) -> bool:
    """Scrolling, or switching conversation, shows other prompts too. Only one below the known prompt is a later one."""
    if not has_new_prompt(history, parsed):
        return False
    return any(same_message(earlier, history.prompt) for earlier in parsed.prompts[:-1])


def account_for_prompt(history: ScreenHistory, parsed: ParsedScreen) -> None:
    prompt = newest_prompt(parsed)
    if prompt and not prompt.startswith(_COMMAND_PREFIXES):
        history.prompt = prompt
        history.prompt_count = parsed.prompts.count(prompt)
