"""How opencode is started, typed into and interrupted."""

from fleetview.agents.base import CliSpec
from fleetview.agents.opencode.options import OPTIONS

SPEC = CliSpec(
    program="opencode",
    folder_variable="XDG_DATA_HOME",
    default_folder=".local/share",
    key_variables=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENCODE_API_KEY", "OPENROUTER_API_KEY"),
    interrupt=("\x1b", "\x1b"),
    suffix=" ",
    picks_commands=True,
    command_prefixes=("/", "!"),
    steerable=True,
    options=OPTIONS,
    safe_variables="""
        OPENCODE_CONFIG OPENCODE_CONFIG_DIR OPENCODE_DB OPENCODE_DISABLE_* OPENCODE_ENABLE_* OPENCODE_EXPERIMENTAL*
        OPENCODE_PERMISSION
    """,
    private_variables="OPENCODE_CONFIG_CONTENT",
)
