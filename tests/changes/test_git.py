"""Comparing real repositories, and leaving them alone."""

import os
import random
import subprocess
import time

import pytest

from fleetview.core.changes.patches import patch_of
from fleetview.host.clock import Clock
from fleetview.host.git import comparison, running
from fleetview.host.git.checkout import checkout_of, start_point
from fleetview.host.git.comparison import comparison_of
from fleetview.host.git.running import GitError
from fleetview.host.liveness import is_pid_alive
from tests.support.repository import Repository, put_git_on_path
from tests.support.waiting import wait_for

POEM = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def repository(home):
    return Repository(home / "a: project", {"poem.txt": POEM, "src/old.py": "old\n", ".gitignore": "*.log\n"})


def compare(folder, commit, seconds=60):
    with comparison_of(checkout_of(str(folder)), Clock().deadline(seconds)) as compared:
        return compared.since(commit, with_hunks=True)


def listed(changes):
    return {file.path: (file.status, file.added, file.removed) for file in changes.files}


def test_commits_staged_unstaged_and_new_files_all_count_from_any_subfolder(repository):
    start = repository.head
    repository.commit({"committed.txt": "1\n2\n"})
    repository.write({"staged.txt": "1\n", "src/old.py": None})
    repository.git("add", "staged.txt")
    repository.write(
        {"poem.txt": POEM.replace("line 3\n", "three\n3\n"), "src/new/a.py": "a", "empty": "", "x.log": "x"}
    )
    os.utime(repository.folder / ".gitignore", (1, 1))
    assert listed(compare(repository.folder / "src/new", start)) == {
        "committed.txt": ("added", 2, 0),
        "empty": ("added", 0, 0),
        "poem.txt": ("modified", 2, 1),
        "src/new/a.py": ("added", 1, 0),
        "src/old.py": ("deleted", 0, 1),
        "staged.txt": ("added", 1, 0),
    }


def test_a_file_that_was_moved_without_git_is_renamed(repository):
    repository.write({"poem.txt": None, "moved poem.txt": POEM + "more\n"})
    (file,) = compare(repository.folder, repository.head).files
    assert (file.path, file.former_path, file.status, file.added) == ("moved poem.txt", "poem.txt", "renamed", 1)
    assert file.hunks.endswith("+more\n")


def test_what_has_no_lines_is_listed_without_counts(repository):
    start = repository.commit({"big.txt": "small\n"})
    repository.write({"picture": b"\0\1\2", "huge.txt": "line\n" * 500_000, "big.txt": "other\n" * 500_000})
    Repository(repository.folder / "nested", {"a": "a\n"})
    os.mkfifo(repository.folder / "pipe")
    files = compare(repository.folder, start).files
    assert [(file.path, file.added, file.hunks) for file in files] == [
        (path, None, "") for path in ("big.txt", "huge.txt", "nested/", "picture")
    ]
    assert all(file.remark for file in files)


def test_a_link_is_not_followed(repository, home):
    (home / "private").write_text("private words\n")
    (repository.folder / "link").symlink_to(home / "private")
    (repository.folder / "poem.txt").unlink()
    (repository.folder / "poem.txt").symlink_to(home / "private")
    changes = compare(repository.folder, repository.head)
    assert listed(changes) == {"link": ("added", 1, 0), "poem.txt": ("modified", 1, 20)}
    assert "private words" not in patch_of(changes.files)
    assert all(f"+{home}/private\n" in file.hunks for file in changes.files)


def test_any_name_keeps_its_own_hunks(repository):
    names = ["a b", "two\nlines", "-rf", "\x1b[2J", 'quo"te\\', "漢字", "*", ":(top)x", "a b/c", "tab\t"]
    names = [f"{name}." if name == "a b" else name for name in names]
    repository.write({name: f"{number}\n" for number, name in enumerate([*names, os.fsdecode(b"caf\xe9")])})
    hunks = {file.path: file.hunks.split("\n")[1] for file in compare(repository.folder, repository.head).files}
    assert hunks == {name: f"+{number}" for number, name in enumerate([*names, "caf\\xe9"])}


@pytest.mark.parametrize("seed", range(4))
def test_the_patch_turns_the_commit_into_the_files(home, seed):
    chance = random.Random(seed)
    pieces = ["a\n", "b\n", "\n", "-- x\n", "++ y\n", "diff --git a/f b/f\n", "@@ -1 +1 @@\n", "é\r\n", "\x0c\n", "end"]

    def some_files():
        names = chance.sample(["f", "g h", "d/é", "d/-i", "j\nk", "l"], 4)
        return {name: "".join(chance.choices(pieces, k=chance.randint(1, 30))) for name in names}

    before, after = some_files(), some_files()
    repository = Repository(home / "project", before)
    repository.write(dict.fromkeys(before) | after)
    (home / "patch").write_bytes(patch_of(compare(repository.folder, repository.head).files).encode())
    copy = Repository(home / "copy", before)
    copy.git("apply", home / "patch")
    assert {name: (copy.folder / name).read_bytes().decode() for name in after} == after
    assert not any((copy.folder / name).exists() for name in before.keys() - after.keys())


def test_thousands_of_new_files_are_all_listed_and_only_some_read(repository, monkeypatch):
    monkeypatch.setattr(comparison, "_MOST_NEW_FILES_READ", 2000)
    repository.write({f"many/{number}": "1\n" for number in range(2100)})
    counts = [file.added for file in compare(repository.folder, repository.head).files]
    assert (counts.count(1), counts.count(None)) == (2000, 100)


def test_a_diff_that_is_too_long_keeps_every_count(repository, monkeypatch):
    monkeypatch.setattr(running, "MOST_OUTPUT", 5000)
    repository.write({"a": "1\n", "b": "2\n" * 100_000, "c": "3\n"})
    changes = compare(repository.folder, repository.head)
    assert [(file.added, bool(file.remark)) for file in changes.files] == [(1, False), (100_000, True), (1, True)]
    assert "too long" in changes.notes[0]


def test_the_settings_that_say_what_counts_are_kept(repository, home):
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("*.swp\n")
    (repository.folder / ".git/info/exclude").write_text("scratch\n")
    repository.git("config", "core.fileMode", "false")
    repository.git("config", "core.autocrlf", "true")
    repository.write({"a.swp": "x", "scratch": "x", "poem.txt": POEM.replace("\n", "\r\n")})
    (repository.folder / "src/old.py").chmod(0o755)
    assert compare(repository.folder, repository.head).files == ()


def test_a_repository_with_sha256(home):
    repository = Repository(home / "project", {"a": "1\n"}, "--object-format=sha256")
    repository.write({"b": "2\n"})
    start = start_point(str(repository.folder), time.time(), time.time())
    assert listed(compare(repository.folder, start.commit)) == {"b": ("added", 1, 0)}


def test_before_the_first_commit_every_file_is_new(home):
    repository = Repository(home / "project")
    repository.write({"a": "1\n"})
    assert start_point(str(repository.folder), time.time(), time.time()).commit == ""
    assert listed(compare(repository.folder, "")) == {"a": ("added", 1, 0)}


def test_the_reflog_says_where_head_was(home):
    repository = Repository(home / "project")
    first, second, third = (repository.commit({"a": f"{at}\n"}, at=at) for at in (1.1e9, 1.2e9, 1.3e9))
    repository.git("pack-refs", "--all")
    repository.git("worktree", "add", "--detach", home / "linked", first, at=1.4e9)
    Repository(home / "linked").commit({"b": "b\n"}, at=1.5e9)
    starts = [start_point(str(repository.folder), at, 2e9) for at in (1e9, 1.15e9, 1.2e9 + 0.5, 1.6e9)]
    assert [(start.commit, start.is_guess) for start in starts] == [
        (each, False) for each in ("", first, second, third)
    ]
    assert [start_point(str(home / "linked"), at, 2e9).commit for at in (1e9, 1.45e9)] == [first, first]
    assert listed(compare(home / "linked", first)) == {"b": ("added", 1, 0)}

    (repository.folder / ".git/logs/HEAD").unlink()
    without = start_point(str(repository.folder), 1.15e9, 2e9)
    assert (without.commit, without.is_guess) == (third, True)


# Doing no harm


def split_index(repository):
    repository.git("update-index", "--split-index")


def sparse_checkout(repository):
    repository.git("sparse-checkout", "set", "--cone", "docs")


def sparse_index(repository):
    repository.git("sparse-checkout", "set", "--cone", "--sparse-index", "docs")


def packed(repository):
    repository.git("gc")


def locked(repository):
    (repository.folder / ".git/index.lock").touch()


@pytest.mark.parametrize("prepare", [split_index, sparse_checkout, sparse_index, packed, locked])
def test_nothing_in_the_repository_is_written_touched_or_locked(repository, prepare):
    start = repository.commit({"empty": ""})
    prepare(repository)
    repository.write({"new": "new\n", "poem.txt": "other\n"})
    os.utime(repository.folder / ".gitignore", (1, 1))  # `git diff` would refresh the index for this
    before = repository.stamps()
    assert listed(compare(repository.folder, start)) == {"new": ("added", 1, 0), "poem.txt": ("modified", 1, 20)}
    assert repository.stamps() == before


@pytest.fixture
def tripwire(home):
    """A program that only notes that it was run."""
    program = home / "tripwire"
    program.write_text(f'#!/bin/sh\ntouch "{home}/tripped"\nexit 1\n')
    program.chmod(0o700)
    return program


def plain_git_trips(repository, tripwire, *words):
    subprocess.run(["git", *words], cwd=repository.folder, capture_output=True, check=False)
    return tripwire.with_name("tripped").exists()


@pytest.mark.parametrize("is_included", [False, True], ids=["own", "included"])
@pytest.mark.parametrize(
    "setting",
    ["core.fsmonitor", "diff.external", "diff.x.command", "diff.x.textconv", "filter.x.clean", "filter.x.process"],
)
def test_no_program_that_its_settings_name_is_run(repository, tripwire, home, setting, is_included):
    start = repository.commit({".gitattributes": "*.txt diff=x filter=x\n"})
    repository.write({"poem.txt": "other\n", "new.txt": "new\n"})
    repository.git("config", *(["--file", home / "included"] if is_included else []), setting, tripwire)
    repository.git("config", "include.path", home / "included")
    assert listed(compare(repository.folder, start)) == {"new.txt": ("added", 1, 0), "poem.txt": ("modified", 1, 20)}
    assert not (home / "tripped").exists()
    assert plain_git_trips(repository, tripwire, "diff", start)


def test_no_hook_and_no_filter_of_the_users_is_run(repository, tripwire, home):
    start = repository.commit({".gitattributes": "*.txt filter=x\n"})
    (repository.folder / ".git/hooks").mkdir(exist_ok=True)
    (repository.folder / ".git/hooks/post-index-change").symlink_to(tripwire)
    repository.git("config", "--global", "filter.x.clean", tripwire)
    repository.git("config", "--global", "core.hooksPath", repository.folder / ".git/hooks")
    repository.write({"new.txt": "new\n"})
    assert listed(compare(repository.folder, start)) == {"new.txt": ("added", 1, 0)}
    assert not (home / "tripped").exists()
    assert plain_git_trips(repository, tripwire, "add", "--intent-to-add", "new.txt")


def test_a_submodule_shows_its_commit_and_its_own_settings_run_nothing(repository, tripwire, home):
    Repository(home / "library", {"a": "1\n"})
    repository.git("submodule", "add", home / "library", "library")
    start = repository.commit({})
    library = Repository(repository.folder / "library")
    moved_to = library.commit({"a": "2\n"})
    library.git("config", "core.fsmonitor", tripwire)
    repository.git("config", "diff.submodule", "diff")
    before = repository.stamps()
    (file,) = compare(repository.folder, start).files
    assert (file.path, file.remark, moved_to in file.hunks) == ("library", "a submodule", True)
    assert ((home / "tripped").exists(), repository.stamps()) == (False, before)
    assert plain_git_trips(repository, tripwire, "diff", start)


def test_a_partial_clone_fetches_nothing(repository, tripwire, home, monkeypatch):
    """Its remote is a folder. A remote of any kind is reached through a program that the settings can name."""
    start = repository.head
    repository.commit({"poem.txt": "other\n"})
    repository.git("config", "uploadpack.allowFilter", "true")
    repository.git("clone", "--filter=blob:none", repository.folder.as_uri(), home / "clone")
    clone = Repository(home / "clone")
    for setting in ("remote.origin.uploadpack", "core.sshCommand", "credential.helper"):
        clone.git("config", setting, tripwire)
    before = clone.stamps()
    changes = compare(clone.folder, start)
    assert (listed(changes), "not counted" in changes.notes[0]) == ({"poem.txt": ("modified", None, None)}, True)
    assert ((home / "tripped").exists(), clone.stamps()) == (False, before)
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    assert plain_git_trips(clone, tripwire, "diff", start)


def test_the_callers_variables_lead_git_nowhere_else(repository, home, monkeypatch):
    repository.write({"new": "new\n"})
    start = repository.head
    monkeypatch.setenv("GIT_INDEX_FILE", str(repository.folder / ".git/index"))
    monkeypatch.setenv("GIT_TRACE", str(repository.folder / "trace"))
    before = repository.stamps()
    assert (listed(compare(repository.folder, start)), repository.stamps()) == ({"new": ("added", 1, 0)}, before)


def test_a_git_that_hangs_is_ended_with_its_children(repository, home, monkeypatch):
    start = repository.head
    put_git_on_path(home / "slow", monkeypatch, f'sleep 600 & echo $! > "{home}/pid"; wait')
    with pytest.raises(GitError, match="took too long"):
        compare(repository.folder, start, seconds=1)
    pid = int((home / "pid").read_text())
    wait_for(lambda: not is_pid_alive(pid))


def test_a_missing_git_is_named(repository, home, monkeypatch):
    start = repository.head
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(GitError, match="git cannot be run: it is not on the PATH"):
        compare(repository.folder, start)
