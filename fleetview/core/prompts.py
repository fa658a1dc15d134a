"""Whether the newest prompt on a screen is one that no turn has accounted for."""

from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.sight import Memory
from fleetview.core.text.match import same_message

_COMMANDS = ("/", "!")


def newest_prompt(reading: ParsedScreen) -> str:
    return reading.prompts[-1] if reading.prompts else ""


def has_new_prompt(memory: Memory, reading: ParsedScreen) -> bool:
    prompt = newest_prompt(reading)
    if not prompt or prompt.startswith(_COMMANDS):
        return False
    return not same_message(prompt, memory.prompt) or reading.prompts.count(prompt) > memory.prompt_count


def follows_known_prompt(memory: Memory, reading: ParsedScreen) -> bool:
    """Scrolling, or switching conversation, shows other prompts too. Only one below the known prompt is a later one."""
    return has_new_prompt(memory, reading) and any(same_message(one, memory.prompt) for one in reading.prompts[:-1])


def account_for_prompt(memory: Memory, reading: ParsedScreen) -> None:
    prompt = newest_prompt(reading)
    if prompt and not prompt.startswith(_COMMANDS):
        memory.prompt, memory.prompt_count = prompt, reading.prompts.count(prompt)
