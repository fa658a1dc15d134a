"""The small git repositories in which the demo's agents work."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fleetview.demo.simulator.edits import text_before

_SETTINGS = ("-c", "user.name=demo", "-c", "user.email=demo@example.com")


def make_checkout(folder: Path, branch: str, patches: Mapping[str, str]) -> Path:
    """Its one commit has the files as they are before their patches. Without git it has only a branch's name."""
    if folder.exists():
        return folder
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/HEAD").write_text(f"ref: refs/heads/{branch}\n")
    files = {"README.md": f"# {folder.name}\n"} | {path: text_before(patch) for path, patch in patches.items()}
    for path, text in files.items():
        if text:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    with suppress(OSError, subprocess.CalledProcessError):
        for words in (("init", "--template="), ("add", "."), ("commit", "--message", "Begin")):
            _git(folder, *words)
    return folder


def _git(folder: Path, *words: str) -> None:
    """None of the user's settings apply, such as hooks or signing."""
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", *_SETTINGS, *words], cwd=folder, env=environment, capture_output=True, check=True)
