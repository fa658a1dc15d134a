"""How Pi is started, typed into and interrupted."""

from fleetview.agents.base import CliSpec
from fleetview.agents.pi.options import OPTIONS

SPEC = CliSpec(
    program="pi",
    folder_variable="PI_CODING_AGENT_DIR",
    default_folder=".pi/agent",
    key_variables=(
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"),
        *("OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"),
    ),
    interrupt=("\x1b",),
    command_prefixes=("/", "!"),
    steerable=True,
    options=OPTIONS,
    safe_variables="""
        AZURE_OPENAI_BASE_URL PI_CACHE_RETENTION PI_CODING_AGENT_*DIR PI_OFFLINE PI_PACKAGE_DIR PI_SKIP_*
        PI_TELEMETRY
    """,
    prefers_login=True,
)
