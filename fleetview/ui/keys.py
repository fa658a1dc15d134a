"""Keys by name: as the settings write them, as the footer shows them, and as a terminal would send them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from fleetview.core.model.errors import UsageError

_CURSOR_KEYS = {"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}
_CURSOR_KEYS |= {"f1": "P", "f2": "Q", "f3": "R", "f4": "S"}
_TILDE_KEYS = {"insert": 2, "delete": 3, "pageup": 5, "pagedown": 6}
_TILDE_KEYS |= dict(zip((f"f{number}" for number in range(5, 13)), (15, 17, 18, 19, 20, 21, 23, 24), strict=True))
_SIMPLE_KEYS = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f", "space": " "}
_NAMED = {*_CURSOR_KEYS, *_TILDE_KEYS, *_SIMPLE_KEYS}
_SPELT_OUT = {"right_square_bracket": "]", "backslash": "\\", "underscore": "_", "circumflex_accent": "^", "at": "@"}
_LABELS = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn", "up": "↑", "down": "↓", "left": "←", "right": "→"}


class Key(NamedTuple):
    name: str  # "j", "G", "?", "space", "ctrl+]"

    @classmethod
    def from_terminal(cls, name: str, character: str | None) -> "Key":
        *modifiers, base = name.split("+")
        if character and character.isprintable() and character != " " and set(modifiers) <= {"shift"}:
            return cls(character)
        if modifiers == ["shift"] and base == "space":
            return cls(base)
        return cls("+".join((*modifiers, _SPELT_OUT.get(base, base))))

    @property
    def text(self) -> str:
        """What it adds to a text field."""
        return " " if self.name == "space" else self.name if len(self.name) == 1 else ""

    @property
    def sequence(self) -> str:
        """What xterm sends for it; nothing for a key that has no sequence."""
        if self.text:
            return self.text
        *modifiers, base = self.name.split("+")
        code = 1 + sum(bit for name, bit in (("shift", 1), ("alt", 2), ("ctrl", 4)) if name in modifiers)
        if base in _CURSOR_KEYS:
            opening = f"[1;{code}" if code > 1 else "O" if base.startswith("f") else "["
            return f"\x1b{opening}{_CURSOR_KEYS[base]}"
        if base in _TILDE_KEYS:
            return f"\x1b[{_TILDE_KEYS[base]}{f';{code}' if code > 1 else ''}~"
        return _modified(base, modifiers)


def _modified(base: str, modifiers: list[str]) -> str:
    if modifiers == ["shift"] and base in ("tab", "enter"):
        return "\x1b[Z" if base == "tab" else "\n"
    plain = _SIMPLE_KEYS.get(base, base if len(base) == 1 else "")
    if not plain or set(modifiers) - {"shift", "alt", "ctrl"}:
        return ""
    if "ctrl" in modifiers and re.fullmatch(r"[ @-_a-z]", plain):
        plain = chr(ord(plain) & 0x1F)
    return "\x1b" * ("alt" in modifiers) + (plain.upper() if "shift" in modifiers else plain)


class Keymap:
    """The default keys of each action, with the user's in place of some."""

    def __init__(self, defaults: Mapping[str, str], chosen: Mapping[str, str]) -> None:
        for action in chosen:
            if action not in defaults:
                raise UsageError(f"`keys.{action}`: no such action; expected one of {', '.join(defaults)}")
        self.keys = {action: _parse(action, keys) for action, keys in {**defaults, **chosen}.items()}
        self.actions: dict[str, str] = {}
        for action in sorted(self.keys, key=lambda name: name in chosen):
            for key in self.keys[action]:
                if (other := self.actions.setdefault(key, action)) != action:
                    raise UsageError(f'`keys.{action}`: "{key}" is the key of `{other}`; give that another, or ""')
        if not self.keys["stop_typing"] or any(Key(key).text for key in self.keys["stop_typing"]):
            raise UsageError('`keys.stop_typing`: expected a key that types nothing, such as "ctrl+]" or "f12"')

    def label(self, action: str) -> str:
        """An action with no key is still in the palette."""
        return next(iter(self.labels(action)), f":{action}")

    def labels(self, action: str) -> list[str]:
        return [_LABELS.get(key, key) for key in self.keys[action]]


def _parse(action: str, keys: str) -> tuple[str, ...]:
    words = keys.split() if "," in keys.split() else keys.replace(",", " ").split()
    return tuple(_key_name(action, word) for word in words)


def _key_name(action: str, word: str) -> str:
    if len(word) == 1:
        return word
    *modifiers, base = word.lower().split("+")
    base = {label: name for name, label in _LABELS.items()}.get(base, base)
    if not set(modifiers) <= {"alt", "ctrl", "shift"} or not (base in _NAMED or len(base) == 1):
        raise UsageError(f'`keys.{action}`: "{word}" is no key; expected such as "x", "X", "ctrl+x", "f2" or "space"')
    return base.upper() if modifiers == ["shift"] and len(base) == 1 else "+".join((*sorted(modifiers), base))
