"""One agent in a pane of the lab, on a credential of its own."""

import shutil
from pathlib import Path

import msgspec

from tests.lab.check.fleetview import Fleetview
from tests.lab.check.scenarios import Scenario
from tests.lab.lab import Lab
from tests.lab.model.log import Entry, read_entries
from tests.lab.releases import Release


class Pane:
    """The pane, its tmux session and its credential are all named after its first scenario."""

    def __init__(self, lab: Lab, release: Release, first: Scenario) -> None:
        self._lab = lab
        self._release = release
        self.name = first.name
        # Credit belongs to an API key, and an allowance to a subscription.
        self._credential = f"key-{first.name}" if first.tag == "credit" else first.name
        extra = [*release.cli.headless, first.prompt] if first.is_headless else []
        self.id = lab.start(release, self.name, self._credential, extra)

    def log(self) -> list[Entry]:
        """What the stand-in model has heard from this pane."""
        return read_entries(self._lab.folder, self._credential)

    def has_exited(self) -> bool:
        return self._lab.has_exited(self.name)

    def type_prompt(self, prompt: str) -> None:
        self._lab.say(self.name, prompt)

    def kill(self) -> None:
        self._lab.kill(self.name)

    def close(self) -> None:
        self.kill()
        self._lab.tmux("kill-pane", "-t", self.id)
        shutil.rmtree(self._lab.config_folder(self._release, self._credential), ignore_errors=True)

    def save_evidence(self, fleetview: Fleetview, folder: Path) -> None:
        """The screen and the transcripts are copied directly, because fleetview may not have found them."""
        folder.mkdir(parents=True)
        (folder / "screen.txt").write_text(self._lab.screen(self.name))
        (folder / "screen.ansi").write_text(self._lab.screen(self.name, "-e"))
        (folder / "requests.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(self.log()))
        shutil.copy(fleetview.events_file, folder)
        config_folder = self._lab.config_folder(self._release, self._credential)
        for transcript in config_folder.glob(self._release.cli.transcripts):
            shutil.copy(transcript, folder / f"transcript-{transcript.name}")
        commands = {"explain.txt": ("explain", self.id, "--blocks"), "turns.json": ("turns", self.id, "--json")}
        for file_name, words in commands.items():
            result = fleetview.run(*words)
            (folder / file_name).write_text(result.stdout + result.stderr)
        fleetview.run("save-case", self.id, str(folder / "case"))
