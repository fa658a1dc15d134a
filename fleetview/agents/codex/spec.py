"""How Codex is started, typed into and interrupted."""

from fleetview.agents.base import CliSpec
from fleetview.agents.codex.options import OPTIONS

KEY_VARIABLES = ("CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_ACCESS_TOKEN")

SPEC = CliSpec(
    program="codex",
    folder_variable="CODEX_HOME",
    default_folder=".codex",
    key_variables=KEY_VARIABLES,
    interrupt=("\x1b",),
    command_prefixes=("/", "!"),
    steerable=True,
    options=OPTIONS,
    safe_variables="""
        CODEX_CA_CERTIFICATE CODEX_HOME CODEX_MANAGED_* CODEX_OSS_* CODEX_REFRESH_TOKEN_URL_OVERRIDE
        CODEX_SQLITE_HOME OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT
    """,
)
