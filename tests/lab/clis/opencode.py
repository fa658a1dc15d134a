"""opencode 1 and 2, with a key for the Anthropic API. A credential is a data folder, with the conversations in it."""

import zlib

from tests.lab.clis.base import Cli, Launch, Setup, write_json

_FIRST_PORT = 10000
_PORTS = 20000  # These lie below the ones that the kernel gives out.


def prepare(setup: Setup) -> Launch:
    write_json(setup.folder / "opencode/auth.json", {"anthropic": {"type": "api", "key": setup.key}})
    settings = {
        "model": "anthropic/claude-sonnet-4-5",
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": {"baseURL": f"{setup.model_url}/v1"}}},
        "permission": {"bash": {"*": "allow", "rm *": "ask"}},  # By default, no command asks.
        "autoupdate": False,
    }
    write_json(setup.folder / "config/opencode/opencode.json", settings)
    # opencode 2's server pays for all the panes that use it, so each credential needs its own.
    service_file = setup.folder / "config/opencode/service.json"
    if not service_file.exists():
        write_json(service_file, {"port": _FIRST_PORT + zlib.crc32(setup.credential.encode()) % _PORTS})
    variables = {
        "XDG_DATA_HOME": str(setup.folder),
        "XDG_CONFIG_HOME": str(setup.folder / "config"),
        "XDG_STATE_HOME": str(setup.folder / "state"),
        "ANTHROPIC_API_KEY": setup.key,  # opencode 2 reads auth.json only when it upgrades opencode 1's database.
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
    }
    return Launch(["opencode"], variables)


CLI = Cli(
    "opencode",
    packages={"0": "opencode-ai", "2": "@opencode/cli"},
    older_releases=("1.19.5", "1.17.11"),
    prepare=prepare,
    headless=("run",),
    transcripts="opencode/opencode*.db*",
    drops_limit_headers_since="2",
)
