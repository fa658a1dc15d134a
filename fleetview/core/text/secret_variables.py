"""Which environment variables hold secrets, judged by their names and their values."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import unquote

from fleetview.core.text.wordlike import WORD_IN_A_NAME, could_be_a_name, random_characters

SHORTEST_SECRET = 8
# A shorter word or number is too common to be hidden, even where it stands as a value.
_SHORTEST_PLAIN_SECRET = 12
_SHORTEST_TOKEN_AS_USER = 20

URL_PASSWORD = re.compile(r"://[^\s/:@]*:(?P<password>[^\s/]+)@")
_URL_USER = re.compile(r"://(?P<user>[^\s/:@]+)[:@](?:(?<=@)|[^\s/]*@)")
_URL_PARAMETER = re.compile(r"[?&;](?P<name>[\w-]+)=(?P<value>[^\s&;#]+)")
_URL = re.compile(r"[A-Za-z][\w+.:-]{0,40}://")

_TELLING_PART = re.compile(r"[A-Z]*(?:KEYS?|TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?)|PASS|PAT|SSHPASS")
# These say "secret" only at the end of a longer name: MYSQL_PWD does, and PWD and AUTH_METHOD do not.
_TELLING_LAST_PARTS = frozenset({"AUTH", "PW", "PWD"})
_HARMLESS_PART = re.compile(r"(?:DON|HOC|HOT|JOC|MON|PUB|TUR|TURN|WHIS)KEYS?")
_HARMLESS_NAME = re.compile(r"(?:^|_)(?:PUBLIC|PUBLISHABLE|CACHE|SORT|PRIMARY|PARTITION)_KEYS?$")
# A name that ends in one of these describes a secret, or says where to find it.
_DESCRIBING_PART = re.compile(
    r"FILE|FILENAME|PATH|DIR|DIRECTORY|FOLDER|SOCK|SOCKET|URL|URI|ENDPOINT|HOST|ARN|ID|NAME|USER|USERNAME|TYPE|MODE"
    r"|METHOD|SOURCE|PROVIDER|BACKEND|STORE|FORMAT|ALGORITHM|HEADER|PREFIX|HELPER|COMMAND|CMD|ENV|VAR|LIMIT|LENGTH"
    r"|SIZE|COUNT|BUDGET|TTL|MS|SECONDS|TIMEOUT|EXPIRY|EXPIRATION|ENABLED|BINDINGS|LAYOUT|REGEX|PATTERN"
)
# These names say plainly that their value is a secret. A number or a stage may follow most, as in DB_PASSWORD_PROD.
_PASSWORD_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|SSHPASS|(?:^|_)(?:PASS|PAT|PWD?)|SECRET_(?:ID|KEY))"
    r"(?:_(?:PROD|PRODUCTION|STAGING|DEV|TEST|LOCAL|OLD|NEW|BACKUP|BASE|VALUE))?$"
)
# A key may also be what something is looked up by, so only a name that ends in the word is plain, and not each one.
_KEY_NAME = re.compile(r"(?i)(?<!PROJECT_)(?<!ISSUE_)(?<!OBJECT_)(?<!S3_)(?<!CONFIG_)(?<!IDEMPOTENCY_)KEY$")
_LOGIN_NAME = re.compile(r"(?:AUTH|CREDENTIALS?)$")
_USER_AND_PASSWORD = re.compile(r"[\w.@-]+:[^\s/]\S*")
_PASSWORD_SYMBOL = re.compile(r"[!#$%^&*]")

_FEWEST_RANDOM_CHARACTERS = 12
_LEAST_RANDOM_SHARE_OF_A_SHORT_KEY = 0.75
_LONGEST_ORDINARY_NUMBER = 19

_EVIDENT_PATH = re.compile(r"(?:~|\.\.?|\$HOME)/[\w./@ -]*|[\w./@ -]+\.(?:json|pem|key|txt|env|p12|ya?ml|toml|gpg)")
_STARTS_OF_A_PATH = ("/", "./", "../", "~/", "$HOME/")
_ABSOLUTE_PATH = re.compile(r"(?:/[\w.@ -]+){2,}/?")
_MOST_RANDOM_SHARE_OF_A_PATH = 0.25


def secrets_in(environment: Mapping[str, str], is_path: Callable[[str], bool]) -> set[str]:
    """The secret values in an environment.

    A key in base64 can start with a slash, so `is_path` is asked whether such a value names something on disk.
    """
    candidates: set[str] = set()
    for name, value in environment.items():
        candidates.update(_secrets_in_variable(name, value.strip(), is_path))
    return candidates


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether a variable, an option or a field of this name may hold a secret. Letter case and numbers do not count."""
    parts = _words_of(name)
    if not parts:
        return False
    joined = "_".join(parts)
    if joined.endswith("SECRET_ID"):
        return True  # Vault's name for a password
    if _DESCRIBING_PART.fullmatch(parts[-1]) or _HARMLESS_NAME.search(joined):
        return False
    if len(parts) > 1 and parts[-1] in _TELLING_LAST_PARTS:
        return True
    return any(_TELLING_PART.fullmatch(part) and not _HARMLESS_PART.fullmatch(part) for part in parts)


def reads_as_path(value: str) -> bool:
    if _EVIDENT_PATH.fullmatch(value):
        return True
    if not _ABSOLUTE_PATH.fullmatch(value):
        return False
    random_count = len(random_characters(value).replace(" ", ""))
    return random_count <= len(value) * _MOST_RANDOM_SHARE_OF_A_PATH


def _words_of(name: str) -> list[str]:
    return [part.upper() for part in WORD_IN_A_NAME.findall(name)]


def _secrets_in_variable(name: str, value: str, is_path: Callable[[str], bool]) -> set[str]:
    secrets = set(_secrets_in_urls(value)) if "://" in value else set()
    if is_secret_name(name) and not _is_a_path(name, value, is_path):
        in_fields: set[str] = set()
        for field_name, field_value in _json_fields(name, value):
            in_fields |= _secrets_in_variable(field_name, field_value.strip(), is_path)
        secrets |= in_fields
        if not in_fields and _is_secret_value(name, value):
            secrets.add(value)
    return {secret for secret in secrets if _is_long_enough(secret)}


def _json_fields(name: str, value: str) -> list[tuple[str, str]]:
    """The strings in a JSON object, each named as if it were a variable: `GOOGLE_CREDENTIALS_private_key`.

    A file of credentials has public addresses beside its key, so its fields are judged one by one.
    """
    if not value.startswith("{"):
        return []
    try:
        pending = [(name, json.loads(value))]
    except (ValueError, RecursionError):
        return []
    fields = []
    while pending:
        path, item = pending.pop()
        if isinstance(item, dict):
            pending += [(f"{path}_{key}", inner) for key, inner in item.items()]
        elif isinstance(item, list):
            pending += [(path, inner) for inner in item]
        elif isinstance(item, str):
            fields.append((path, item))
    return fields


def _names_a_password(name: str) -> bool:
    return _PASSWORD_NAME.search("_".join(_words_of(name))) is not None


def _is_secret_value(name: str, value: str) -> bool:
    """A name such as `SECRETS_MANAGER_REGION` only mentions a secret, so there the value must look like one."""
    words = "_".join(_words_of(name))
    if _names_a_password(name):
        return True
    if _KEY_NAME.search(name) and len(value) >= _SHORTEST_PLAIN_SECRET:
        return True
    if _LOGIN_NAME.search(words) and _USER_AND_PASSWORD.fullmatch(value):
        return True
    if "PASS" in words and _PASSWORD_SYMBOL.search(value) and not _URL.match(value):
        return True
    return _looks_random(value)


def _looks_random(value: str) -> bool:
    random = random_characters(value.removeprefix("https://")).replace(" ", "")
    if random.isdigit():
        return len(random) > _LONGEST_ORDINARY_NUMBER
    return len(random) >= min(_FEWEST_RANDOM_CHARACTERS, len(value) * _LEAST_RANDOM_SHARE_OF_A_SHORT_KEY)


def _is_a_path(name: str, value: str, is_path: Callable[[str], bool]) -> bool:
    if _names_a_password(name) and not value.startswith(_STARTS_OF_A_PATH):
        return False  # an ending such as `.key` is too little to go by
    return reads_as_path(value) or (value.startswith("/") and is_path(value))


def _secrets_in_urls(value: str) -> Iterator[str]:
    """Each secret both as it is written and decoded, since a program may print either."""
    written = URL_PASSWORD.findall(value)
    for user in _URL_USER.findall(value):
        if len(user) >= _SHORTEST_TOKEN_AS_USER and random_characters(user).strip():
            written.append(user)
    for name, parameter in _URL_PARAMETER.findall(value):
        if is_secret_name(name) and not reads_as_path(parameter):
            written.append(parameter)
    for secret in written:
        yield secret
        yield unquote(secret)


def _is_long_enough(value: str) -> bool:
    is_plain = value.isdigit() or could_be_a_name(value)
    return len(value) >= (_SHORTEST_PLAIN_SECRET if is_plain else SHORTEST_SECRET)
