"""Who pays, in a form that is the same on every host and under every CLI. Account ids depend on it, so it is fixed."""

import base64
import hashlib
import json
import re
from contextlib import suppress
from urllib.parse import urlsplit

from fleetview.agents.toolkit.json_object import JsonObject

_SHORTEST_KEY = 20
_PLACEHOLDER = re.compile(
    r"""(?x)
    [\s<>{}$*…] | \.\.\. | ^! | ^[A-Z]+(_[A-Z0-9]+)+$  # a template, a command or a variable's name
    | (?i: placeholder | change[-_]?me | replace[-_]?(me|with) | not[-_]?(needed|required|used) | no[-_]key )
    | (?i: (^|[-_]) (your|dummy|example|unused|x{8,}) ([-_]|$) )
    | ^(sk-)?(?P<repeated>.)(?P=repeated)*$
    """
)
_PROVIDERS = {
    "api.anthropic.com": "anthropic",
    "api.openai.com": "openai",
    "generativelanguage.googleapis.com": "google",
    "openrouter.ai": "openrouter",
}
_THIS_MACHINE = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|::1|0\.0\.0\.0|host\.(docker|containers)\.internal")
_USUAL_PORTS = (None, 80, 443)


def key_holder(provider: str, endpoint: str | None, key: str) -> str | None:
    """None for a key that unrelated people might have in common."""
    key = key.strip().removeprefix("Bearer ")
    if len(key) < _SHORTEST_KEY or _PLACEHOLDER.search(key):
        return None
    return _digest("key", _service(provider, endpoint or ""), key)


def login_holder(issuer: str, user: str, organisation: str = "") -> str | None:
    """A login has one allowance, by whichever gateway it is reached. So its endpoint is whoever has issued it."""
    return _digest("login", issuer, user, organisation) if user else None


def chatgpt_claims(token: str) -> JsonObject | None:
    """OpenAI's claims in a JSON Web Token. None if the text is no such token."""
    try:
        _, payload, _ = token.split(".")
        claims = base64.urlsafe_b64decode(f"{payload}==")
    except ValueError:
        return None
    return JsonObject.parse(claims).child("https://api.openai.com/auth")


def chatgpt_holder(token: str) -> str | None:
    """The members of a workspace share its account id, and each has an allowance of their own."""
    claims = chatgpt_claims(token) or JsonObject()
    user = claims.text("chatgpt_user_id") or claims.text("user_id")
    return login_holder("openai", user, claims.text("chatgpt_account_id"))


def stored_login_holder(provider: str, endpoint: str | None, login: JsonObject) -> str | None:
    """For one provider's entry among the logins of Pi or opencode. Most of their tokens name no user."""
    if login.text("key"):
        return key_holder(provider, endpoint, login.text("key"))
    return chatgpt_holder(login.text("access"))


def _service(provider: str, endpoint: str) -> str:
    """An endpoint is known by its host and port, because CLIs differ in how much of its path they want.

    An address on this machine means nothing on another, and is taken for a proxy in front of the provider.
    """
    with suppress(ValueError):
        address = urlsplit(endpoint.strip() if "//" in endpoint else f"//{endpoint.strip()}")
        host = (address.hostname or "").rstrip(".")
        if not host or _THIS_MACHINE.fullmatch(host):
            return provider
        return _PROVIDERS.get(host, host) if address.port in _USUAL_PORTS else f"{host}:{address.port}"
    return endpoint


def _digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
