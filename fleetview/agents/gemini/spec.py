"""How Gemini CLI is started, typed into and interrupted."""

from fleetview.agents.base import CliSpec
from fleetview.agents.gemini.options import OPTIONS

SPEC = CliSpec(
    program="gemini",
    folder_variable="GEMINI_CLI_HOME",
    key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    interrupt=("\x1b",),
    submit_pause=0.3,
    suffix=" ",
    command_prefixes=("/", "!"),
    options=OPTIONS,
    safe_variables="""
        GEMINI_CLI_*_PATH GEMINI_CLI_HOME GEMINI_CLI_TRUST_WORKSPACE GEMINI_CLI_USE_COMPUTE_ADC GEMINI_MODEL
        GEMINI_SANDBOX GEMINI_SANDBOX_IMAGE GEMINI_SYSTEM_MD GOOGLE_*_BASE_URL GOOGLE_GENAI_* SEATBELT_PROFILE
    """,
    private_variables="GEMINI_CLI_CUSTOM_HEADERS SANDBOX_FLAGS SANDBOX_MOUNTS",
    keeps_credential=True,
)
