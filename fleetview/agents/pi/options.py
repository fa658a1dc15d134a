"""Pi's options, and those that give it the model that it had last."""

from fleetview.agents.base import Options
from fleetview.agents.toolkit.latest import last_row_of_type
from fleetview.agents.toolkit.options import has_option, without

OPTIONS = Options.named(
    switches="""
        -a --approve -na -nbt -nc -ne --no-approve --no-builtin-tools --no-context-files --no-extensions --no-mcp
        --no-prompt-templates --no-session --no-skills --no-themes --no-tools -np -ns -nt --offline --verbose
    """,
    valued="""
        --agent-dir --append-system-prompt -e --exclude-tools --extension --model --models --prompt-template --provider
        --session-dir --skill --system-prompt -t --theme --thinking --tools --tui-mode --use-theme -xt
    """,
    left="-c --continue -p --print -r --resume",
    left_valued="--fork --mode -n --name --session --session-id",
    secret="--api-key",
)


def as_recorded(path: str, options: tuple[str, ...], since: float) -> tuple[str, ...]:
    """A resume restores the model and the level of thinking, unless an option names others."""
    choice = last_row_of_type(path, since, "model_change")
    if choice.text("modelId") and has_option(options, OPTIONS, "--model"):
        others = without(options, OPTIONS, "--model", "--provider")
        options = (*others, "--provider", choice.text("provider"), "--model", choice.text("modelId"))
    level = last_row_of_type(path, since, "thinking_level_change").text("thinkingLevel")
    if level and has_option(options, OPTIONS, "--thinking"):
        options = (*without(options, OPTIONS, "--thinking"), "--thinking", level)
    return options
