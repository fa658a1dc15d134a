"""How Qwen Code is started, typed into and interrupted."""

from fleetview.agents.base import CliSpec
from fleetview.agents.qwen.account import KEY_VARIABLES, key_variable
from fleetview.agents.qwen.options import OPTIONS

SPEC = CliSpec(
    program="qwen",
    folder_variable="QWEN_HOME",
    default_folder=".qwen",
    key_variables=tuple(dict.fromkeys(KEY_VARIABLES.values())),
    choose_key_variable=key_variable,
    interrupt=("\x1b",),
    submit_pause=0.6,
    suffix=" ",
    command_prefixes=("/", "!", "?"),
    steerable=True,
    options=OPTIONS,
    safe_variables="""
        ANTHROPIC_BASE_URL ANTHROPIC_MODEL GEMINI_MODEL GOOGLE_MODEL OPENAI_BASE_URL OPENAI_MODEL QWEN_CODE_*_PATH
        QWEN_HOME QWEN_MODEL QWEN_OAUTH QWEN_RUNTIME_DIR QWEN_SANDBOX QWEN_SANDBOX_IMAGE SEATBELT_PROFILE
    """,
    private_variables="SANDBOX_FLAGS SANDBOX_MOUNTS",
    keeps_credential=True,
)
