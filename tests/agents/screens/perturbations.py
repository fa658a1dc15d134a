"""Changes to a screen that leave its meaning as it was: what another set-up, pane or release would draw."""

import re
import textwrap

from fleetview.core.model.screen import Screen

# Rows that a CLI, a plug-in or a user's script draws between the conversation and the input box.
ABOVE_BOX = [
    ["  Tip: press ctrl+t to see what is left to do"],
    ["※ Tip: a second terminal can resume this conversation"],
    ["⚠ Auto-update failed · run the installer again"],
    ["✨ Update available! 3.1.0 -> 3.2.0"],
    ["◆ Sync is paused"],
    [" " * 30 + "Context left until compaction: 8%"],
    ["╭──────────────────────────╮", "│ New: review from a phone │", "╰──────────────────────────╯"],
    [" Todos 1/3", " [x] read the parser", " [ ] fix the flush"],
]
SURVEYS = [
    ["● How is it going today? (optional)", "  1: Bad    2: Fine   3: Good   0: Dismiss"],
    ["● May we look at this conversation?", "  It helps us to improve.", "", "  y: Yes    n: No    d: Don't ask again"],
]
# Status lines that a user's script prints.
BELOW_BOX = [
    ["  opus | main | 12% ctx | $0.42"],
    ["  5h: 87% · 7d: 41% · resets 3pm"],
    ["● build ok  ● lint ok"],
    ["❯ ~/shop main"],
    ["─────────────── shop ───────────────", "  3 files changed"],
    ["  ⎇ main", "  ✓ Read ×4 | ✓ Edit ×2", "  ▸ Fix the flush (1/3)"],
]
HISTORY = ["$ cd shop", "$ git pull", "Already up to date.", "$ make test", "Error: 2 tests failed", "$ agent", ""]
SPINNER_WORDS = ["Noodling", "Réfléchissant", "Reading the parser's tests", "思考中", "Fixing 3 bugs"]

_LINE = re.compile("[─▔▄▀╌]{12,}")
_SPINNER_WORD = re.compile(r"^( ?[·✢✳✶✻✽*•◦⠁-⣿] )[A-Z][a-z]+ing(?=…|\.\.\.| \(\d)")


def rebuilt(screen, plan):
    """`plan` has for each row its text, and the number of the row whose colours it keeps or None."""
    rows = tuple(text for text, _ in plan)
    if screen.coloured is None:
        return Screen(rows, screen.title)

    def coloured(number):
        source = plan[number][1]
        return () if source is None else screen.coloured(source)

    return Screen(rows, screen.title, coloured)


def _plan(screen):
    return [(row, number) for number, row in enumerate(screen.rows)]


def _new(rows):
    return [(row, None) for row in rows]


def _rows_of(parts, *regions):
    return [row for part in parts if part.region in regions for row in (part.first_row, part.last_row)]


def above_box(screen, parts, rng, choices=ABOVE_BOX):
    box = _rows_of(parts, "box")
    if not box:
        return screen
    plan = _plan(screen)
    top = min(box)
    touches_box = top > 0 and screen.rows[top - 1].strip()
    gap = [] if touches_box else [""]
    return rebuilt(screen, plan[:top] + _new([*gap, *rng.choice(choices)]) + plan[top:])


def survey(screen, parts, rng):
    return above_box(screen, parts, rng, [[*rows, ""] for rows in SURVEYS])


def below_box(screen, parts, rng):
    box = _rows_of(parts, "box")
    if not box:
        return screen
    plan = _plan(screen)
    below = rng.choice([max(box), max(_rows_of(parts, "box", "footer"))]) + 1
    return rebuilt(screen, plan[:below] + _new(rng.choice(BELOW_BOX)) + plan[below:])


def history_above(screen, parts, rng):
    """Only where the CLI's first row is in view, since nothing else can stand above a scrolled conversation."""
    if not _rows_of(parts, "banner"):
        return screen
    return rebuilt(screen, _new(HISTORY[rng.randrange(len(HISTORY)) :]) + _plan(screen))


def scrolled(screen, parts, rng):
    """The top rows go, down to the last prompt, answer or tool call at most."""
    speech = [part.first_row for part in parts if part.region in ("prompt", "answer", "tool")]
    if not speech:
        return screen
    return rebuilt(screen, _plan(screen)[rng.randint(0, speech[-1]) :])


def wider(screen, parts, rng):
    more = rng.randint(1, 120)
    return rebuilt(
        screen, [(_LINE.sub(lambda line: line[0] + line[0][0] * more, row), at) for row, at in _plan(screen)]
    )


def narrower(screen, parts, rng):
    """Lines are shortened, the conversation is wrapped under its own indent, and the footer is cut short."""
    width = rng.randint(50, 90)
    wrapped = {row for part in parts if part.region in _WRAPPED for row in range(part.first_row, part.last_row + 1)}
    plan = []
    for row, at in _plan(screen):
        excess = len(row) - width
        if excess <= 0:
            plan.append((row, at))
        elif _LINE.search(row) or row.endswith("│") or "   " in row.strip() or row.startswith(" " * 30):
            plan.append((_without_padding(row, excess), at))
        elif at in wrapped:
            indent = re.sub(r"[^┃]", " ", re.match(r"\W*", row)[0])
            plan += [(part, at) for part in textwrap.wrap(row, width, subsequent_indent=indent)]
        else:
            plan.append((row[: width - 1] + "…", at))
    return rebuilt(screen, plan)


_WRAPPED = ("prompt", "answer", "output", "notice", "error", "dialog")


def _without_padding(row, excess):
    longest = max(re.finditer(r"(\W)\1{2,}", row), key=lambda run: len(run[0]), default=None)
    if longest is None:
        return row
    return row[: longest.start()] + longest[1] * max(len(longest[0]) - excess, 2) + row[longest.end() :]


def other_spinner_word(screen, parts, rng):
    word = rng.choice(SPINNER_WORDS)
    status = _rows_of(parts, "status")
    plan = [(_SPINNER_WORD.sub(rf"\g<1>{word}", row) if at in status else row, at) for row, at in _plan(screen)]
    return rebuilt(screen, plan)


PERTURBATIONS = [above_box, below_box, history_above, scrolled, wider, narrower, other_spinner_word]
