import random
import subprocess
import sys

import pytest

from fleetview.core.model.screen import CellStyle, Span
from fleetview.host.mirror import Mirror, coloured_rows, plain

WORDS = ["plain", "a b", "漢字", "e\u0301", "⚠\ufe0f Allow?", "ที่นี่", "😀", "⎿ ●", "👨\u200d👩 x", "[b]"]
RENDITIONS = [
    ("1", {"bold": True}),
    ("2", {"dim": True}),
    ("3", {"italic": True}),
    ("4", {"underline": True}),
    ("4:3", {"underline": True}),
    ("7", {"reverse": True}),
    ("9", {"strike": True}),
    ("22", {"bold": False, "dim": False}),
    ("24", {"underline": False}),
    ("33", {"foreground": 3}),
    ("94", {"foreground": 12}),
    ("101", {"background": 9}),
    ("38;5;211", {"foreground": 211}),
    ("48;2;1;2;3", {"background": "#010203"}),
    ("38:2::255:0:128", {"foreground": "#ff0080"}),
    ("58;5;1", {}),
    ("58;2;1;3;9", {}),
    ("53", {}),
    ("39", {"foreground": None}),
    ("0", CellStyle()._asdict()),
]


def cells(line):
    return [(letter, span.ink) for span in line for letter in span.text]


def text(line):
    return "".join(span.text for span in line)


def random_screen(rng):
    """What a program prints, and the ink that it means each visible character to have."""
    printed, meant, ink = "", [], CellStyle()
    for _ in range(30):
        meant.append([])
        for _ in range(rng.randrange(6)):
            codes, change = rng.choice(RENDITIONS)
            ink, word = ink._replace(**change), rng.choice(WORDS)
            sent, shown = rng.choice([(word, word)] * 4 + [("\x1b(0lqk\x1b(B", "┌─┐"), ("x\ty", "xy")])
            printed += f"\x1b[{codes}m{sent}"
            meant[-1] += [(letter, ink) for letter in shown]
        printed += "\n"
    return printed + "end", meant


def visible(pairs):
    """Releases of tmux differ in the joiners that they keep."""
    return [pair for pair in pairs if pair[0] not in " \u200d\ufe0f"]


@pytest.mark.parametrize("seed", range(5))
def test_the_picture_is_what_a_program_drew_in_tmux(tmux, tmp_path, seed):
    printed, meant = random_screen(random.Random(seed))
    (tmp_path / "printed").write_text(printed, encoding="utf-8")
    pane = tmux.spawn("sh", "-c", 'cat "$0"; read -r _', tmp_path / "printed", size=(90, 40))
    tmux.wait_to_show(pane, "end")
    rows = tmux("capture-pane", "-p", "-e", "-t", pane).split("\n")
    lines, lazy = Mirror().draw(rows, 90).lines, coloured_rows(rows, 90)
    assert [visible(cells(line)) for line in lines[:30]] == list(map(visible, meant))
    assert [lazy(number) for number in reversed(range(len(rows)))] == list(reversed(lines))
    for line, shown in zip(lines, tmux.show(pane).split("\n"), strict=False):
        if "\t" not in shown:
            assert text(line).rstrip().translate(str.maketrans("┌─┐", "lqk")) == shown


@pytest.mark.parametrize(
    ("row", "shown"),
    [
        ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\!", "link!"),
        ("a\x1b[?25l\x1b[2J\x1b[>4;2m\x1b[5;5Hb", "ab"),
        ("\x0elqk\x0f lqk", "┌─┐ lqk"),
        ("ab\tc", "ab      c"),
        ("a\x07\x08\r\x9b\u202eb\x1b[3", "ab"),
        ("a\u200bb", "a\u200bb"),
    ],
)
def test_only_text_is_shown(row, shown):
    assert text(Mirror().draw([row], 80).lines[0]) == plain(row) == shown


def test_hidden_text_stays_hidden():
    assert text(Mirror().draw(["a\x1b[8mb漢\x1b[28mc"], 80).lines[0]) == "a   c"


def test_a_row_is_cut_at_the_width_in_cells():
    assert [text(line) for line in Mirror().draw(["abcdef", "a漢字\x1b[1mx", "漢\tx"], 4).lines] == [
        "abcd",
        "a漢",
        "漢  ",
    ]


def test_the_style_carries_across_rows():
    lines = Mirror().draw(["\x1b[31m\x0eq", "q\x0fq\x1b[0m", "q"], 80).lines
    assert lines == ((Span("─", CellStyle(1)),), (Span("─q", CellStyle(1)),), (Span("q", CellStyle()),))


def test_what_did_not_change_is_the_same_object():
    mirror = Mirror()
    first = mirror.draw(["one", "two", "three"], 80, (0, 0))
    assert mirror.draw(["one", "two", "three"], 80, (0, 0)) is first
    assert mirror.draw(["one", "two", "three"], 80, (1, 0)).cursor == (1, 0)
    scrolled = mirror.draw(["two", "three", "four"], 80)
    assert scrolled.lines[0] is first.lines[1]
    assert mirror.draw(["\x1b[1mtwo", "three"], 80).lines[1] == (Span("three", CellStyle(bold=True)),)
    assert text(mirror.draw(["\x1b[1mtwo", "three"], 4).lines[1]) == "thre"


def test_a_row_that_the_capture_lacks_is_empty():
    assert coloured_rows(["one"], 80)(5) == ()


def test_random_bytes_give_printable_text():
    rng, mirror = random.Random(1), Mirror()
    pieces = [b"\x1b", b"\x1b[", b"\x1b]", b"38", b";", b":", b"2", b"5", b"m", b"?", b"\x0e", b"9" * 12, "漢".encode()]
    for _ in range(300):
        raw = [b"".join(rng.choice([*pieces, rng.randbytes(2)]) for _ in range(30)) for _ in range(4)]
        rows = [row.decode(errors="surrogateescape") for row in raw]
        shown = "".join([*map(text, mirror.draw(rows, rng.randrange(60)).lines), *map(plain, rows)])
        assert not any(letter < " " or "\x7f" <= letter <= "\x9f" for letter in shown.encode().decode())


def test_pyte_is_imported_only_to_draw():
    script = (
        "import sys, fleetview.host.mirror as m; m.plain('a'); m.coloured_rows([], 1); print('pyte' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "False\n"
    )
