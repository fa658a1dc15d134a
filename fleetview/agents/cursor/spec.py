"""How Cursor CLI is started, typed into and interrupted."""

from fleetview.agents.base import CliSpec, Options

_OPTIONS = Options.named(
    switches="--approve-mcps -f --force --plan --trust --use-system-ca --yolo",
    valued="--mode --model --sandbox --workspace",
    left="--continue -p --print --resume --stream-partial-output -w --worktree",
    left_valued="--output-format",
    secret="--api-key -H --header",
)

SPEC = CliSpec(
    program="cursor-agent",
    folder_variable="CURSOR_CONFIG_DIR",
    default_folder=".cursor",
    key_variables=("CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"),
    interrupt=("\x03",),
    submit_pause=0.3,
    suffix=" ",
    options=_OPTIONS,
    safe_variables="CURSOR_CONFIG_DIR CURSOR_DATA_DIR",
    command_prefixes=("/", "!", "&"),
)
