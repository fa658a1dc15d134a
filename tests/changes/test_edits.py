"""Reading edits from tool calls, and adding them up."""

import random
import subprocess

import pytest

from fleetview.agents.pi.edits import recorded_hunks
from fleetview.agents.toolkit.edits.arguments import edits_asked
from fleetview.agents.toolkit.edits.shell import edits_in_command
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.changes.edits import by_file
from fleetview.core.changes.hunks import hunk_between, numbered_lines
from fleetview.core.model.changes import FileChange, FileStatus

SCRIPTS = {
    "echo 'Rows are flushed.' >> README.md && echo flush > flush.txt": {"README.md": 1, "flush.txt": 1},
    "cat > 'a b.py' <<'EOF'\nif a > b:\n    print($x)\nEOF\npython a.py > out 2>&1": {"a b.py": 2, "out": None},
    "cat <<EOF > a\n$HOME\nEOF": {"a": None},
    "mkdir -p d && cd d && tee a <<-EOF >/dev/null\n\tone\n\tEOF\nls": {"d/a": 1},
    "make 2> errors | tee -a log": {"errors": None, "log": None},
    "sed -i 's/a/b/' x y && rm z": {"x": None, "y": None, "z": 0},
    "sed -i '' 's/a/b/' x": {"x": None},
    "echo 'a > b' \"c > d\" e\\>f # > g": {},
    "grep -c '>' a 2>/dev/null >&2": {},
    'echo a > "$FILE"; echo b > ~/c; rm *.o; rm -rf build': {},
    "test -f a && echo a > b; true": {},
    "make > a || echo failed > b": {},
    "if false; then echo a > b; fi": {},
    "[[ a > b ]]": {},
    "echo $((1 > 2)) `ls > a`": {},
    'cd "$DIR" && echo a > b': {},
    "python - <<'EOF'\nprint(1 > 2)\nEOF": {},
    'git commit -m "$(cat <<EOF\na > b\nEOF\n)"': {},
    "echo 'never closed > a": {},
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_shell_command_counts_only_for_the_files_that_it_plainly_wrote(script):
    assert {edit.path: edit.added for edit in edits_in_command(script)} == SCRIPTS[script]


def test_whatever_a_script_is_said_to_have_written_a_shell_does_write(tmp_path):
    chance = random.Random(1)
    commands = ["true", "false", "cd d", "echo 1 > a", "echo '>' >> b", "echo 2 | tee c", "echo \\> e", "( true )"]
    checked = 0
    for number in range(300):
        parts = [chance.choice(commands) + chance.choice([" && ", "; ", "\n", " || ", " | "]) for _ in range(3)]
        script = "".join(parts) + chance.choice(commands)
        folder = tmp_path / str(number)
        (folder / "d/d/d/d").mkdir(parents=True)
        if subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True, check=False).returncode == 0:
            for edit in edits_in_command(script):
                assert (folder / edit.path).exists(), script
                checked += 1
    assert checked > 100


def test_no_script_or_patch_is_too_odd_to_read():
    chance = random.Random(2)
    pieces = [*"'\"\\<>|&;$()`# \n-", "<<", "EOF", "tee ", "sed -i ", "rm ", "cd ", "a", "apply_patch ", "@@"]
    pieces += ["\n*** Add File: ", "\n*** Update File: ", "\n*** Move to: ", "\r", "\x0c"]
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 14)))
        for tool in ("bash", "apply_patch"):
            edits = edits_asked(tool, JsonObject({"command": text, "input": text}))
            assert all(edit.path for edit in edits), text


def test_a_hunk_has_both_passages():
    chance = random.Random(3)
    for _ in range(200):
        old, new = (chance.choices(["a", "b", "", "-", "+", "@@ -1 +1 @@"], k=chance.randrange(8)) for _ in range(2))
        hunk = hunk_between("".join(f"{line}\n" for line in old), "".join(f"{line}\n" for line in new))
        lines = list(numbered_lines(hunk))
        assert [line.text for line in lines if line.sign in " -"] == old
        assert [line.text for line in lines if line.sign in " +"] == new


def test_several_replacements_in_one_call_are_one_edit():
    replacements = [{"old_string": "a\nb", "new_string": "a\nc\nd"}, {"old_string": "e", "new_string": ""}]
    (edit,) = edits_asked("MultiEdit", JsonObject({"file_path": "x", "edits": replacements}))
    assert (edit.path, edit.added, edit.removed) == ("x", 2, 2)


def test_pi_numbers_its_later_hunks_by_the_old_file():
    hunks = recorded_hunks("  1 a\n+ 2 new\n  2 b\n    ...\n 20 c\n-21 d\n+22 e")
    assert hunks == "@@ -1,2 +1,3 @@\n a\n+new\n b\n@@ -20,2 +21,2 @@\n c\n-d\n+e\n"


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ("added modified", ["added"]),
        ("added deleted", []),
        ("deleted added", ["modified"]),
        ("modified deleted", ["deleted"]),
        ("modified written", ["modified"]),
    ],
)
def test_a_file_that_is_edited_twice_is_listed_once(statuses, expected):
    files = by_file(FileChange("a", FileStatus(status), 2, 1) for status in statuses.split())
    assert [(file.status, file.added, file.removed) for file in files] == [(status, 4, 2) for status in expected]
