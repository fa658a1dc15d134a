import base64
import json
import os
import shlex

import psutil

from fleetview.demo.launchers import FOLDER_VARIABLES, install_launchers
from fleetview.demo.simulator.account import SPENT_MARKER
from fleetview.demo.simulator.program import PACE_VARIABLE
from tests.support.waiting import wait_for

PACE = "0.03"  # `#tools` then takes a third of a second, and `#slow` one second
_INPUT_BOXES = ("─\n❯", "─\n›", "to cancel")  # or a dialog that a first prompt has opened in its place


def sign_in(agent, folder, user):
    """Write the part of a login that names its user, as the real CLI does."""
    folder.mkdir(parents=True, exist_ok=True)
    if agent == "claude":
        login = {"oauthAccount": {"accountUuid": user, "organizationUuid": f"organisation of {user}"}}
        (folder / ".claude.json").write_text(json.dumps(login))
        return
    claims = json.dumps({"https://api.openai.com/auth": {"chatgpt_user_id": user}})
    token = f"header.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.signature"
    (folder / "auth.json").write_text(json.dumps({"auth_mode": "chatgpt", "tokens": {"id_token": token}}))


class Simulated:
    """Simulated Claude Code and Codex in a private tmux server. The tags are in `simulator/behaviours.py`."""

    def __init__(self, tmux, home):
        self.tmux, self.home = tmux, home
        self.bin = install_launchers(home / "bin")
        self.project = home / "project"
        self.project.mkdir(exist_ok=True)

    def folder(self, agent, account="a"):
        """The account's folder. Its name, such as `claude-a`, is also the credential's."""
        folder = self.home / f"{agent}-{account}"
        folder.mkdir(exist_ok=True)
        return folder

    def sign_in(self, agent, account="a", user="ada"):
        """Folders with the same `user` are one account, in any home. A folder that nobody signs in to has no id."""
        folder = self.folder(agent, account)
        sign_in(agent, folder, user)
        return folder

    def environment(self):
        """What a launcher needs, also one that `fleetview run` starts."""
        return {"HOME": str(self.home), "PATH": f"{self.bin}:{os.environ['PATH']}", PACE_VARIABLE: PACE}

    def start(self, agent, name=None, account="a", under_shell=False, args=(), env=None, size=(120, 40), cwd=None):
        """Returns the pane's id once its input box shows, or at once for a headless run."""
        env = self.environment() | {FOLDER_VARIABLES[agent]: self.folder(agent, account)} | (env or {})
        command = [str(self.bin / agent), *args]
        shell = under_shell.split() if isinstance(under_shell, str) else ["sh", "-i"]
        # tmux gives a pane its client's PATH, whatever `-e` says.
        program = ["env", f"PATH={env['PATH']}", *(["PS1=$ ", *shell] if under_shell else command)]
        self.tmux("set-environment", "-g", PACE_VARIABLE, PACE)  # for the windows that fleetview opens
        pane = self.tmux.spawn(*program, name=name, size=size, env=env, cwd=cwd or self.project)
        if under_shell:
            self.tmux.wait_to_show(pane, "$")
            self.press(pane, f"{shlex.join(command)}\r")
        if not {"-p", "--print", "exec"} & set(args):
            wait_for(lambda: any(box in self.tmux.show(pane) for box in _INPUT_BOXES))
        return pane

    def press(self, pane, keys):
        """Keys as a terminal sends them, such as "y", "\\r", "\\x1b" or "\\x1a"."""
        self.tmux("send-keys", "-H", "-t", pane, *(f"{byte:x}" for byte in keys.encode()))

    def say(self, pane, text):
        self.press(pane, f"\x1b[200~{text}\x1b[201~\r")

    def spend(self, agent, account="a", resets_at=None):
        """From now on every request of this account hits the limit."""
        (self.folder(agent, account) / SPENT_MARKER).write_text("" if resets_at is None else str(int(resets_at)))

    def refill(self, agent, account="a"):
        (self.folder(agent, account) / SPENT_MARKER).unlink()

    def pid(self, pane):
        """The agent's, also under a shell."""
        process = psutil.Process(int(self.tmux("display-message", "-p", "-t", pane, "#{pane_pid}")))
        return (process.children() or [process])[0].pid
