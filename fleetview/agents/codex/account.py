"""Which credential a Codex process uses: the login in its home folder, or else a key."""

import base64
from pathlib import Path

from fleetview.agents.base import Account, Fingerprint
from fleetview.agents.toolkit.accounts import folder_account, folder_of, key_account, key_in
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.processes import Process

KEY_VARIABLES = ("CODEX_API_KEY", "OPENAI_API_KEY")
_AGENT = "codex"


def home_folder(process: Process) -> Path | None:
    return folder_of(process, "CODEX_HOME", ".codex")


def account_of(process: Process, fingerprint: Fingerprint) -> Account | None:
    home = home_folder(process)
    login = JsonObject.load(home / "auth.json") if home else JsonObject()
    secret = key_in(process, *KEY_VARIABLES)
    if secret and not login:
        return key_account(_AGENT, secret, fingerprint)
    if home is None:
        return None
    return folder_account(_AGENT, home, identity=_identity(login, fingerprint))


def _identity(login: JsonObject, fingerprint: Fingerprint) -> str | None:
    """The members of a workspace share its account id, and each has an allowance of their own."""
    claims = None if login.text("auth_mode") == "apikey" else _claims_in(login.text("tokens", "id_token"))
    if claims is not None:
        ids = [claims.text("chatgpt_user_id"), claims.text("chatgpt_account_id")]
        return "/".join(filter(None, ids)) or None
    key = login.text("OPENAI_API_KEY")
    return f"key-{fingerprint(key)}" if key else None


def _claims_in(token: str) -> JsonObject | None:
    """OpenAI's claims in a JSON Web Token. None if the text is no such token."""
    try:
        _, payload, _ = token.split(".")
        claims = base64.urlsafe_b64decode(f"{payload}==")
    except ValueError:
        return None
    return JsonObject.parse(claims).child("https://api.openai.com/auth")
