"""A real git repository of a test's own."""

import os
import subprocess
from pathlib import Path


class Repository:
    def __init__(self, folder, files=None, *init):
        """With files, they are its first commit."""
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.folder / ".git").exists():
            self.git("init", "--initial-branch=main", *init)
        if files:
            self.commit(files)

    def git(self, *words, at=None):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        if at:
            environment["GIT_COMMITTER_DATE"] = f"{int(at)} +0000"
        settings = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "protocol.file.allow=always"]
        command = ["git", *settings, *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, at=None):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--message", "Work", at=at)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def stamps(self):
        """They differ if anything in it was written or touched, or if a lock has come and gone."""
        paths = [self.folder, *self.folder.rglob("*")]
        return {path: (path.lstat().st_mtime_ns, path.lstat().st_ctime_ns) for path in paths}


def put_git_on_path(folder, monkeypatch, script):
    """A `git` that runs these lines of shell before the real one. Returns the file in which it lists its calls."""
    real = subprocess.run(["sh", "-c", "command -v git"], capture_output=True, text=True, check=True).stdout.strip()
    folder.mkdir(exist_ok=True)
    calls = folder / "calls"
    calls.touch()
    (folder / "git").write_text(f'#!/bin/sh\necho "$*" >> "{calls}"\n{script}\nexec "{real}" "$@"\n')
    (folder / "git").chmod(0o700)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return calls
