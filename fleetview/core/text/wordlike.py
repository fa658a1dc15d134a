"""Tells what a person might have written from what a machine drew at random, by spelling alone."""

import re

_LONGEST_PLAIN_WORD = 15
_LONGEST_WORD = 22
_MOST_WORDS_IN_A_NAME = 3

# Nearly every English word of over fifteen letters has one of these endings, and words run together seldom have.
_WORD_ENDING = re.compile(r"(?:[ts]ions?|ity|ies|ings?|ly|ness|ments?|ble|ed|al|ive|nce|ic|isms?|ators?|wise)$")
_VOWEL = re.compile(r"[aeiouy]")
_UNSPEAKABLE = re.compile(r"[^aeiouy]{6}|[aeiou]{5}|q[^ul]|j[^aeious]|[bcdfghjkmpqvwz][qxz]|(.)\1\1")
WORD_IN_A_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NAME = re.compile(r"_*[A-Za-z]+(?:[-_. ][A-Za-z]+)*")
_PART = re.compile(r"[A-Za-z0-9]+")
_PLAIN_PART = re.compile(r"([A-Z]?[a-z]+|[A-Z]+)[0-9]{0,4}|[0-9]{1,8}")
_EMBEDDED_WORD = re.compile(r"[A-Za-z][a-z]{3,}(?:[A-Z][a-z]{3,})+|[A-Z]?[a-z]{5,}|[A-Z]{6,}")
_LONG_WORD_AND_NEIGHBOURS = re.compile(r".?(?P<word>[A-Z]?[a-z]{7,20}?|[A-Z]{8,20}?).?")
_FEWEST_LETTERS_WITH_A_VOWEL = 4
_MOST_LETTERS_FOR_EACH_VOWEL = 6


def has_word_ending(letters: str) -> bool:
    return bool(_WORD_ENDING.search(letters.lower()))


def could_be_a_name(text: str) -> bool:
    """Whether the text could be one ordinary word, or an identifier of a few, such as `development_mode`."""
    if not text.isascii():
        return text.isalpha() and len(text) <= _LONGEST_PLAIN_WORD
    if not _NAME.fullmatch(text):
        return False
    words = WORD_IN_A_NAME.findall(text)
    return len(words) <= _MOST_WORDS_IN_A_NAME and all(_could_be_one_word(word) for word in words)


def is_about_one_word(text: str) -> bool:
    """Whether the text is spelt like a long word, apart from its first and last characters, which may be chance."""
    found = _LONG_WORD_AND_NEIGHBOURS.fullmatch(text)
    return found is not None and _is_speakable(found["word"])


def random_characters(text: str) -> str:
    """The text with a space in place of each separator, and of each character that belongs to a word or a number."""
    characters = [" "] * len(text)
    for part in _PART.finditer(text):
        if not _is_plain_part(part[0]):
            characters[part.start() : part.end()] = _EMBEDDED_WORD.sub(_blank_if_speakable, part[0])
    return "".join(characters)


def _could_be_one_word(letters: str) -> bool:
    longest = _LONGEST_WORD if has_word_ending(letters) else _LONGEST_PLAIN_WORD
    return len(letters) <= longest and _is_speakable(letters)


def _is_plain_part(part: str) -> bool:
    """Whether a stretch between separators is a word, a short number, or a word with a number such as `api03`."""
    found = _PLAIN_PART.fullmatch(part)
    return found is not None and _is_speakable(found[1] or "")


def _blank_if_speakable(found: re.Match[str]) -> str:
    words = WORD_IN_A_NAME.findall(found[0])
    return " " * len(found[0]) if all(map(_is_speakable, words)) else found[0]


def _is_speakable(letters: str) -> bool:
    if len(letters) < _FEWEST_LETTERS_WITH_A_VOWEL:
        return True
    lower = letters.lower()
    has_enough_vowels = len(_VOWEL.findall(lower)) * _MOST_LETTERS_FOR_EACH_VOWEL >= len(lower)
    return has_enough_vowels and not _UNSPEAKABLE.search(lower)
