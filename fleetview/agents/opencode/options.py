"""opencode's options, and those that give it the agent and the model that it had last."""

from fleetview.agents.base import Options
from fleetview.agents.opencode.database import open_database
from fleetview.agents.opencode.store import LAST, Store
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.options import has_option, without
from fleetview.core.model.ids import TranscriptRef

OPTIONS = Options.named(
    switches="--auto --mdns --print-logs --pure --standalone",
    valued="--agent --hostname --log-level -m --mdns-domain --model --port --server --variant",
    lists="--cors",
    left="-c --continue -f --file --fork --share --thinking",
    left_valued="--command --dir --format --prompt -s --session --title",
    secret="-p --password",
)


def as_recorded(binding: TranscriptRef, options: tuple[str, ...], since: float) -> tuple[str, ...]:
    """A resume restores both, unless an option names others. Only opencode 1 has such options."""
    prompt = _last_prompt(binding, since)
    if prompt.text("agent") and has_option(options, OPTIONS, "--agent"):
        options = (*without(options, OPTIONS, "--agent"), "--agent", prompt.text("agent"))
    if prompt.text("model", "modelID") and has_option(options, OPTIONS, "-m", "--model"):
        model = f"{prompt.text('model', 'providerID')}/{prompt.text('model', 'modelID')}"
        options = (*without(options, OPTIONS, "-m", "--model"), "--model", model)
    return options


def _last_prompt(binding: TranscriptRef, since: float) -> JsonObject:
    session_id = binding.session_id or ""
    with open_database(binding.path) as database:
        store = database.store_of(session_id)
        for message in store.messages_before(session_id, LAST) if isinstance(store, Store) else ():
            if message.role == "user":
                return message.data if message.created_at >= since else JsonObject()
    return JsonObject()
