"""How Copilot CLI is started, typed into and interrupted."""

from fleetview.agents.base import CliSpec
from fleetview.agents.copilot.account import GITHUB_TOKENS, PROVIDER_KEYS, key_variable
from fleetview.agents.copilot.options import OPTIONS

SPEC = CliSpec(
    program="copilot",
    folder_variable="COPILOT_HOME",
    default_folder=".copilot",
    key_variables=(*GITHUB_TOKENS, *PROVIDER_KEYS),
    choose_key_variable=key_variable,
    # Escape alone closes a dialog. A second one would count only within half a second, and can undo the prompt.
    interrupt=("\x1b", "\x03"),
    submit_pause=0.3,
    suffix=" ",
    command_prefixes=("/", "!"),
    steerable=True,
    options=OPTIONS,
    safe_variables="""
        COPILOT_ALLOW_ALL COPILOT_AUTO_UPDATE COPILOT_CUSTOM_INSTRUCTIONS_DIRS COPILOT_GH_HOST COPILOT_HOME
        COPILOT_MODEL COPILOT_OFFLINE COPILOT_PROVIDER_AZURE_API_VERSION COPILOT_PROVIDER_BASE_URL
        COPILOT_PROVIDER_MAX_* COPILOT_PROVIDER_MODEL_ID COPILOT_PROVIDER_TYPE COPILOT_PROVIDER_WIRE_* GH_HOST
    """,
    private_variables="COPILOT_PROVIDER_API_KEY_COMMAND COPILOT_PROVIDER_HEADERS",
)
