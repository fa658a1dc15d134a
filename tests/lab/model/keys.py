"""Made-up keys. Each holds its credential's name, so that the stand-in model can tell who is asking."""

import re

_PADDING = "0" * 24


def key_of(credential: str) -> str:
    return f"lab-{credential}-{_PADDING}"


def credential_in(text: str) -> str:
    found = re.search(f"lab-(.+?)-{_PADDING}", text)
    return found[1] if found else ""


def is_api_key(credential: str) -> bool:
    """Any other credential is a subscription, where the CLI has both."""
    return credential.startswith("key")
