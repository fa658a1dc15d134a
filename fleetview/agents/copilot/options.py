"""Copilot's options, and those that give it the mode, the permissions and the model that it had last."""

from fleetview.agents.base import Options
from fleetview.agents.toolkit.latest import last_row_of_type
from fleetview.agents.toolkit.options import without

OPTIONS = Options.named(
    switches="""
        --allow-all --allow-all-mcp-server-instructions --allow-all-paths --allow-all-tools --allow-all-urls
        --assisted-approval --autopilot --banner --disable-builtin-mcps --disable-client-telemetry --disallow-temp-dir
        --enable-all-github-mcp-tools --enable-memory --experimental --no-ask-user --no-auto-update --no-bash-env
        --no-color --no-custom-instructions --no-experimental --no-mouse --no-remote --no-remote-export --plain-diff
        --plan --remote --remote-export --screen-reader --trust-folder --yolo
    """,
    valued="""
        --add-dir --add-github-mcp-tool --add-github-mcp-toolset --additional-mcp-config --agent --auto-tier
        --config-dir --context --disable-mcp-server --dynamic-retrieval --effort --enable-mcp-server
        --extension-sdk-path --log-dir --log-level --max-ai-credits --max-autopilot-continues --mcp-github-auth --mode
        --model --plugin-dir --reasoning-effort --stream --usage-output-file
    """,
    optional="--bash-env --mouse",
    lists="--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools --secret-env-vars",
    left="--continue --fleet -r --resume -s --share --share-gist --silent",
    left_valued="--attachment -C -i --interactive -n --name --output-format -p --prompt --session-id",
)

_MODES = ("interactive", "plan", "autopilot")
_ALLOWING_FLAGS = ("--allow-all", "--allow-all-paths", "--allow-all-tools", "--allow-all-urls", "--yolo")


def as_recorded(path: str, options: tuple[str, ...], since: float) -> tuple[str, ...]:
    mode = last_row_of_type(path, since, "session.mode_changed").child("data").text("newMode")
    if mode in _MODES:
        options = (*without(options, OPTIONS, "--mode", "--plan", "--autopilot"), f"--mode={mode}")

    permissions = last_row_of_type(path, since, "session.permissions_changed").child("data")
    if permissions.flag("previousAllowAllPermissions") and not permissions.flag("allowAllPermissions"):
        options = without(options, OPTIONS, *_ALLOWING_FLAGS)

    choice = last_row_of_type(path, since, "session.model_change").child("data")
    if choice.text("newModel") and choice.text("source") != "startup":
        options = (*without(options, OPTIONS, "--model"), f"--model={choice.text('newModel')}")
    return options
