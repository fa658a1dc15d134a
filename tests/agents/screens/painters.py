"""Draws each agent's screen at any width, with the markers, spacing and colours of the real one."""

import textwrap

from fleetview.core.model.screen import Screen
from fleetview.host.mirror import coloured_rows, plain


def ink(codes, text):
    return f"\x1b[{codes}m{text}\x1b[0m"


class Painter:
    """Each method adds one block. `planted` text may have several lines."""

    def __init__(self, width, rng):
        self.width, self.rng, self.rows = width, rng, [""]

    def block(self, marker, text, codes="0", *, margin=None, above=1, below=0):
        indent = len(plain(marker))
        margin = " " * indent if margin is None else margin
        lines = [part for line in text.split("\n") for part in self.wrap(line, self.width - indent - 1)]
        drawn = [(margin if number else marker) + ink(codes, line) for number, line in enumerate(lines)]
        self.rows += [""] * above + drawn + [""] * below

    def wrap(self, line, room):
        if self.rng.random() < 0.25:  # some renderers cut anywhere
            return [line[start : start + room].strip() for start in range(0, len(line) or 1, room)]
        return textwrap.wrap(line, room) or [""]

    def rule(self):
        return ink("38;5;244", "─" * self.width)

    def screen(self, *, busy=False, draft="", colour=True):
        rows = self.rows + self.frame(busy, draft) + [""] * self.rng.randrange(4)
        return Screen(tuple(map(plain, rows)), "", coloured_rows(rows, self.width) if colour else None)


class Claude(Painter):
    def prompt(self, text):
        self.block(self.rng.choice(["❯ ", "> "]), text, "38;5;231;48;5;236")

    def answer(self, text):
        self.block(ink("38;5;231", self.rng.choice("●⏺")) + " ", text)

    def tool(self, call, output):
        self.block(ink("38;5;114", "●") + " ", f"Bash({call.replace(chr(10), ' ')})")
        self.block("  ⎿ \xa0", output, self.rng.choice(["38;5;248", "38;5;211"]), above=0)
        if self.rng.random() < 0.3:
            self.block("  ⎿ \xa0", output, "38;5;248", above=0)

    def error(self, text):
        if self.rng.random() < 0.5 and "⎿" not in self.rows[-1] and not self.rows[-1].startswith("     "):
            self.block(ink("38;5;220", "●") + " ", text, "38;5;220")
        else:
            self.block("  ⎿ \xa0", text, self.rng.choice(["38;5;211", "31", "38;2;171;43;63"]), above=0)

    def warning(self, text):
        self.block(self.rng.choice(["∷ ", "  ⎿  "]), text, "38;5;220", above=0)

    def frame(self, busy, draft):
        tasks = ["", "  2 tasks (1 done, 1 open)", "  ✔ Port the cart", "  ◻ Port the checkout"]
        above = ["", "✽ Propagating… (2s)"] if busy else ["", "✻ Worked for 3s", *self.rng.choice([[], tasks])]
        status = self.rng.choice([[], ["  LIMITS 5h:87% | usage limit reached twice | ~/shop $"]])
        return [*above, "", self.rule(), f"❯\xa0{draft}", self.rule(), *status, "  ⏵⏵ accept edits on"]


class Codex(Painter):
    def prompt(self, text):
        self.block("› ", text, "38;5;255;48;5;238", below=1)

    def answer(self, text):
        self.block(ink("2", "• "), text)

    def tool(self, call, output):
        self.block("• ", "Ran " + call.replace("\n", " "), margin="  │ ")
        self.block("  └ ", output, self.rng.choice(["2", "31"]), above=0)

    def error(self, text):
        self.block(ink("31", "■ "), text, "31", margin="")

    def warning(self, text):
        self.block("⚠ ", text, "33")

    def frame(self, busy, draft):
        composer = ["› " + (draft or ink("2", "Ask Codex to do anything"))]
        composer = self.rng.choice([[self.rule(), *composer, self.rule()], ["", *composer, ""]])
        return ["", *(["• Working (9s • esc to interrupt)", ""] if busy else []), *composer, "  gpt-5.5 high · ~/shop"]


class Gemini(Painter):
    def prompt(self, text):
        self.block(" > ", text, "38;5;231;48;5;240")

    def answer(self, text):
        self.block("✦ ", text)

    def tool(self, call, output):
        room = self.width - 4
        lines = [f"✓  Shell {call}".replace("\n", " ")[:room], ""]
        lines += [part for line in output.split("\n") for part in self.wrap(line, room)]
        edge = "─" * (room + 2)
        self.rows += ["", f"╭{edge}╮", *(f"│ {line:{room}} │" for line in lines), f"╰{edge}╯"]

    def error(self, text):
        self.block(ink("38;5;217", "✕ "), text, "38;5;217")
        self.warning("This request failed. Press F12 for diagnostics.")

    def warning(self, text):
        self.block("ℹ ", text, "38;5;229")

    def frame(self, busy, draft):
        status = " ⠧ Thinking... (esc to cancel, 3s)" if busy else "? for shortcuts".rjust(self.width - 1)
        composer = " > " + (draft or "  Type your message or @path/to/file")
        return ["", status, self.rule(), " Shift+Tab to accept edits", "", composer, "", " ~/shop   gemini-2.5-pro"]


class Pi(Painter):
    def prompt(self, text):
        self.block(" ", text, "48;2;52;53;65", above=2, below=1)

    def answer(self, text):
        self.block(" ", text)

    def tool(self, call, output):
        self.block(" ", f"$ {call}", "1;48;2;40;50;40", above=2)
        self.block(" ", output, "38;2;128;128;128;48;2;40;50;40")
        self.block(" ", "Took 0.1s", "38;2;128;128;128;48;2;40;50;40", below=1)

    def error(self, text):
        self.block(" ", f"Error: {text}", self.rng.choice(["38;2;204;102;102", "38;5;1"]))

    def warning(self, text):
        self.block(" ", text, "38;2;255;255;0")

    def frame(self, busy, draft):
        spinner = ["", " ⠇ Working..."] if busy else []
        return [*spinner, "", self.rule(), draft, self.rule(), "~/shop (main)", "$0.008 (sub) 0.1%/1.0M (auto)"]


class Opencode(Painter):
    def panel(self, colour, text):
        bar = "  " + ink(f"38;5;{colour}", "┃")
        self.rows += [*([""] if self.rows[-1] else []), bar]
        self.block(bar + "  ", text, "38;5;255", margin=bar + "  ", above=0)
        self.rows.append(bar)

    def prompt(self, text):
        self.panel(75, text)

    def answer(self, text):
        self.block("     ", text, "38;5;255")

    def tool(self, call, output):
        self.panel(232, f"$ {call}\n\n{output}")

    def error(self, text):
        self.panel(168, text)

    def frame(self, busy, draft):
        composer = ["  ┃", f"  ┃  {draft}", "  ┃", "  ┃  Build · GLM-5.2 Zen", "  ╹" + "▀" * (self.width - 5)]
        return ["", "     ▣  Build · glm-5.2", "", *composer, "   ⬝⬝⬝■■■⬝⬝  esc interrupt" if busy else "   ~/shop"]


class Cursor(Painter):
    """Its colours are a guess."""

    below = ()

    def prompt(self, text):
        self.block("  ", text, "48;5;236", above=2, below=1)

    def answer(self, text):
        self.block("  ", text)

    def tool(self, call, output):
        self.block("  ", f"$ {call}", "2", margin="    ")
        self.block("    ", output, "2", above=0)

    def error(self, text):
        start = len(self.rows)
        self.block("  ", f"Error: {text}\nhideIcon: true", "31")
        if self.rng.random() < 0.5:
            self.rows, self.below = self.rows[:start], self.rows[start:]

    def frame(self, busy, draft):
        composer = "  → " + (draft or ink("2", "Add a follow-up"))
        return [*(["", " ⠠⠜ Working"] if busy else []), "", "", composer, "", "  Auto · 6%", "  ~/shop", *self.below]


class Copilot(Painter):
    def prompt(self, text):
        self.block(" ❯ ", text)

    def answer(self, text):
        self.block(f" {ink('34', '●')} ", text)

    def tool(self, call, output):
        self.block(" $ ", "Shell Run a command")
        self.block("   ", call, above=0)
        self.block("   └ ", output, "2", above=0)

    def error(self, text):
        self.block(f" {ink('31', '✗')} ", text)

    def warning(self, text):
        self.block(" ! ", text, "33")

    def frame(self, busy, draft):
        lined = [self.rule(), f"❯ {draft}", self.rule()]
        shaded = ["╻" + "▄" * (self.width - 1), f"┃ {draft}", "╹" + "▀" * (self.width - 1)]
        hints = " ◉ Working esc esc interrupt" if busy else " / commands · ? help"
        return ["", " ~/shop [⎇ main]", *self.rng.choice([lined, shaded]), hints]


class Qwen(Painter):
    def prompt(self, text):
        self.block("  > ", text, "38;5;183")

    def answer(self, text):
        self.block("  ◆\ufe0e ", text, margin="    ")

    def tool(self, call, output):
        self.block("  ✓ ", f"Shell {call}", above=0)
        self.block("    ", output, above=0)

    def error(self, text):
        self.block("  ✕ ", text, "38;5;211", above=0)

    def warning(self, text):
        self.block("  ●\ufe0e ", text, margin="    ", above=0)

    def frame(self, busy, draft):
        spinner = ["  .. Polishing... (3s · esc to cancel)"] if busy else []
        typed = f"{draft} \u200b" if draft else "  Type your message or @path/to/file"
        return ["", *spinner, self.rule(), f"> {typed}", self.rule(), "  ➜ shop · git:(main) · qwen3-coder-plus"]


PAINTERS = {"claude": Claude, "codex": Codex, "gemini": Gemini, "pi": Pi, "opencode": Opencode, "cursor": Cursor}
PAINTERS |= {"copilot": Copilot, "qwen": Qwen}
