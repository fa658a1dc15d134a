"""Keys by name: as the settings write them, as the footer shows them, and as a terminal would send them."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from fleetview.core.model.errors import UsageError

# These keys send a sequence that ends in a letter.
_FINAL_LETTERS = {
    "up": "A",
    "down": "B",
    "right": "C",
    "left": "D",
    "home": "H",
    "end": "F",
    "f1": "P",
    "f2": "Q",
    "f3": "R",
    "f4": "S",
}
# These send a number and a tilde.
_TILDE_NUMBERS = {
    "insert": 2,
    "delete": 3,
    "pageup": 5,
    "pagedown": 6,
    "f5": 15,
    "f6": 17,
    "f7": 18,
    "f8": 19,
    "f9": 20,
    "f10": 21,
    "f11": 23,
    "f12": 24,
}
_CHARACTERS = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f", "space": " "}
_WITH_SHIFT = {"tab": "\x1b[Z", "enter": "\n"}
_NAMED_KEYS = {*_FINAL_LETTERS, *_TILDE_NUMBERS, *_CHARACTERS}
_MODIFIER_BITS = {"shift": 1, "alt": 2, "ctrl": 4}
_TEXTUAL_NAMES = {
    "right_square_bracket": "]",
    "backslash": "\\",
    "underscore": "_",
    "circumflex_accent": "^",
    "at": "@",
}
_LABELS = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn", "up": "↑", "down": "↓", "left": "←", "right": "→"}
_NAMES_BY_LABEL = {label: name for name, label in _LABELS.items()}


class Key(NamedTuple):
    """One press, named as in the settings: "j", "G", "?", "space" or "ctrl+]"."""

    name: str

    @classmethod
    def from_textual(cls, name: str, character: str | None) -> "Key":
        *modifiers, base = name.split("+")
        if character and character.isprintable() and character != " " and set(modifiers) <= {"shift"}:
            return cls(character)
        if modifiers == ["shift"] and base == "space":
            return cls(base)
        return cls("+".join((*modifiers, _TEXTUAL_NAMES.get(base, base))))

    @property
    def text(self) -> str:
        """The character that it types, or nothing."""
        if self.name == "space":
            return " "
        return self.name if len(self.name) == 1 else ""

    @property
    def sequence(self) -> str:
        """What xterm sends for it. That is nothing for a key that has no sequence."""
        if self.text:
            return self.text
        *modifiers, base = self.name.split("+")
        bits = sum(bit for name, bit in _MODIFIER_BITS.items() if name in modifiers)
        parameter = f";{bits + 1}" if bits else ""
        if base in _TILDE_NUMBERS:
            return f"\x1b[{_TILDE_NUMBERS[base]}{parameter}~"
        if base not in _FINAL_LETTERS:
            return _character_sequence(base, modifiers)
        if parameter:
            return f"\x1b[1{parameter}{_FINAL_LETTERS[base]}"
        introducer = "O" if base.startswith("f") else "["
        return f"\x1b{introducer}{_FINAL_LETTERS[base]}"


def _character_sequence(base: str, modifiers: list[str]) -> str:
    if modifiers == ["shift"] and base in _WITH_SHIFT:
        return _WITH_SHIFT[base]
    character = _CHARACTERS.get(base, base)
    if len(character) != 1 or not set(modifiers) <= _MODIFIER_BITS.keys():
        return ""
    if "ctrl" in modifiers and re.fullmatch(r"[ @-_a-z]", character):
        character = chr(ord(character) & 0x1F)
    if "shift" in modifiers:
        character = character.upper()
    return f"\x1b{character}" if "alt" in modifiers else character


class Keymap:
    """The default keys of each action, with the user's in place of some."""

    def __init__(
        self,
        defaults: Mapping[str, str],
        written: Mapping[str, str],
        yielding: Collection[str],
        former_names: Mapping[str, str],
    ) -> None:
        """The actions in `yielding` go without a default key that the user has given to another action."""
        self._settings = {former_names.get(name, name): name for name in written}  # As the user named each action.
        chosen = {action: written[name] for action, name in self._settings.items()}
        for former, action in former_names.items():
            if former in written and action in written:
                raise UsageError(f"`keys.{former}`: it is another name for `{action}`, which is set too")
        for action in chosen:
            if action not in defaults:
                raise UsageError(f"`keys.{action}`: no such action; expected one of {', '.join(defaults)}")
        bound = {**defaults, **chosen}
        self.keys = {action: _parse_keys(self._settings.get(action, action), keys) for action, keys in bound.items()}
        taken = {key for action in chosen for key in self.keys[action]}
        for action in yielding:
            if action not in chosen:
                self.keys[action] = tuple(key for key in self.keys[action] if key not in taken)
        self.actions: dict[str, str] = {}
        # The user's choices are bound last, so that a clash is reported against what the user wrote.
        for action in sorted(self.keys, key=lambda name: name in chosen):
            self._bind(action)
        stop_keys = self.keys["stop_typing"]
        if not stop_keys or any(Key(key).text for key in stop_keys):
            raise UsageError('`keys.stop_typing`: expected a key that types nothing, such as "ctrl+]" or "f12"')

    def _bind(self, action: str) -> None:
        for key in self.keys[action]:
            owner = self.actions.setdefault(key, action)
            if owner != action:
                setting = self._settings.get(action, action)
                raise UsageError(f'`keys.{setting}`: "{key}" is the key of `{owner}`; give that another, or ""')

    def label(self, action: str) -> str:
        """An action with no key is named as the palette finds it."""
        labels = self.labels(action)
        return labels[0] if labels else f":{action}"

    def labels(self, action: str) -> list[str]:
        return [_LABELS.get(key, key) for key in self.keys[action]]


def _parse_keys(action: str, keys: str) -> tuple[str, ...]:
    # A comma separates keys, unless it stands alone and so is the key itself.
    if "," not in keys.split():
        keys = keys.replace(",", " ")
    return tuple(_parse_key(action, word) for word in keys.split())


def _parse_key(action: str, word: str) -> str:
    if len(word) == 1:
        return word
    *modifiers, base = word.lower().split("+")
    base = _NAMES_BY_LABEL.get(base, base)
    is_known = base in _NAMED_KEYS or len(base) == 1
    if not is_known or not set(modifiers) <= _MODIFIER_BITS.keys():
        raise UsageError(f'`keys.{action}`: "{word}" is no key; expected such as "x", "X", "ctrl+x", "f2" or "space"')
    if modifiers == ["shift"] and len(base) == 1:
        return base.upper()
    return "+".join((*sorted(modifiers), base))
