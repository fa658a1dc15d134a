"""How Claude Code is started, typed into and interrupted."""

from fleetview.agents.base import CliSpec
from fleetview.agents.claude.options import OPTIONS

SPEC = CliSpec(
    program="claude",
    folder_variable="CLAUDE_CONFIG_DIR",
    default_folder=".claude",
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    interrupt=("\x1b",),
    command_prefixes=("/", "!"),
    steerable=True,
    options=OPTIONS,
    safe_variables="""
        ANTHROPIC_*BASE_URL ANTHROPIC_*MODEL ANTHROPIC_VERTEX_PROJECT_ID API_TIMEOUT_MS BASH_*_TIMEOUT_MS
        CLAUDE_CODE_DISABLE_* CLAUDE_CODE_EFFORT_LEVEL CLAUDE_CODE_ENABLE_* CLAUDE_CODE_EXPERIMENTAL_*
        CLAUDE_CODE_MAX_* CLAUDE_CODE_SHELL CLAUDE_CODE_SHELL_PREFIX CLAUDE_CODE_SIMPLE CLAUDE_CODE_SKIP_*_AUTH
        CLAUDE_CODE_SUBAGENT_MODEL CLAUDE_CODE_SUBPROCESS_ENV_SCRUB CLAUDE_CODE_TMPDIR CLAUDE_CODE_USE_*
        CLAUDE_CONFIG_DIR CLOUD_ML_REGION DISABLE_* IS_SANDBOX MAX_THINKING_TOKENS MCP_*TIMEOUT
    """,
    private_variables="ANTHROPIC_CUSTOM_HEADERS",
)
