"""Pi, with an Anthropic subscription or an API key."""

from tests.lab.clis.base import FAR_FUTURE, Cli, Launch, Setup, write_json
from tests.lab.model.keys import is_api_key


def prepare(setup: Setup) -> Launch:
    if is_api_key(setup.credential):
        login = {"type": "api_key", "key": setup.key}
    else:
        # Pi tells a subscription's token by its prefix.
        login = {"type": "oauth", "access": f"sk-ant-oat-{setup.key}", "refresh": setup.key, "expires": FAR_FUTURE}
    write_json(setup.folder / "auth.json", {"anthropic": login})
    write_json(setup.folder / "models.json", {"providers": {"anthropic": {"baseUrl": setup.model_url}}})
    return Launch(["pi"], {"PI_CODING_AGENT_DIR": str(setup.folder), "PI_OFFLINE": "1"})


CLI = Cli(
    "pi",
    packages={"0": "@mariozechner/pi-coding-agent", "0.74": "@earendil-works/pi-coding-agent"},
    older_releases=("0.84.4", "0.73.1"),
    prepare=prepare,
    headless=("-p",),
    transcripts="sessions/**/*.jsonl",
    lacks=("permission", "subagent"),
    drops_limit_headers_since="0",
)
