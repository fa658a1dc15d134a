"""Masking whatever looks like a key, known or not."""

import re
from collections.abc import Iterator

from fleetview.core.text.secret_variables import SHORTEST_SECRET, URL_PASSWORD, is_secret_name, reads_as_path
from fleetview.core.text.wordlike import could_be_a_name

# Compiled by `re` on first use: most commands share and log nothing.
_KEY_BY_ITS_FORM = (
    r"(?a)\b(?:sk|pk|rk|key|xox[a-z]|gh[a-z]|github_pat|glpat|hf|gsk|xai)[-_][\w-]{12,}"
    r"|\b(?:AIza|AKIA|ASIA|ya29\.|eyJ)[\w.-]{12,}"
    r"|(?<=[Bb]earer )[\w.~+/=-]{12,}"
)
_NEXT_ROW = r"(?a)[ │┃]*\n[ │┃]*(?P<rest>[\w+/=.~-]{4,})(?![\w+/=.~-]| ?:)"
_QUOTE = r"\\*+[\"']"
_ASSIGNMENT = rf"(?a)(?<![\w-])(?P<name>[\w-]++)(?:{_QUOTE})? ?(?P<sign>[=:]) ?(?P<quote>{_QUOTE})?"
_VALUE = rf"(?P<value>[^\s\"'\\]{{{SHORTEST_SECRET},}})(?P<next_word> [a-z])?"
_JSON_WITHOUT_QUOTES = r"[\[{]|(?:null|true|false|[-+.\deE]+)(?:[,}\]]|$)"


def mask_key_like(text: str) -> str:
    """For text that is about to be shared, where it is better to mask too much. JSON stays valid."""
    ranges = [found.span() for found in re.finditer(_KEY_BY_ITS_FORM, text)]
    ranges += [found.span("password") for found in URL_PASSWORD.finditer(text) if '"' not in found["password"]]
    ranges += _assigned_secrets(text)
    ranges += [rest for _, end in ranges for rest in _wrapped_rest(text, end)]
    characters = list(text)
    for start, end in ranges:
        characters[start:end] = "*" * (end - start)
    return "".join(characters)


def _wrapped_rest(text: str, end: int) -> Iterator[tuple[int, int]]:
    """A key that ends its row may go on in the rows below. Random characters there are taken for the rest of it."""
    while found := re.compile(_NEXT_ROW).match(text, end):
        rest = found["rest"]
        if rest.isalpha() and (rest.islower() or rest.istitle()):
            return
        yield found.span("rest")
        end = found.end()


def _assigned_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Where the values of secret names stand. One assignment may hold another, as in `--env=API_KEY=…`."""
    masked_until = 0
    for assignment in re.finditer(_ASSIGNMENT, text):
        if assignment.end() < masked_until or not is_secret_name(assignment["name"]):
            continue
        found = re.compile(_VALUE).match(text, assignment.end())
        if found and _is_secret_value(assignment, found):
            masked_until = found.end("value")
            yield found.span("value")


def _is_secret_value(assignment: re.Match[str], found: re.Match[str]) -> bool:
    value = found["value"]
    if reads_as_path(value):
        return False
    if assignment["sign"] == "=" or assignment["quote"]:
        return True
    # An error's words, as in "Invalid token: authentication failed", decide its cause and must stay.
    starts_sentence = found["next_word"] and could_be_a_name(value)
    return not starts_sentence and not re.match(_JSON_WITHOUT_QUOTES, value)
