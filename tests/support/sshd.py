"""Hosts behind a real sshd on loopback, and an `ssh` that knows those hosts and no others."""

import contextlib
import getpass
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.support.listener import LOOPBACK, Listener
from tests.support.programs import find_openssh, required
from tests.support.proxy import Proxy

_CLIENT_CONFIG = """\
Include {folder}/*/ssh_config
Host *
    ProxyCommand false
    IdentityFile {folder}/identity
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile /dev/null
    GlobalKnownHostsFile /dev/null
    UpdateHostKeys no
"""

_HOST_CONFIG = """\
Host {name}
    HostName {address}
    Port {port}
    HostKeyAlias {name}
    UserKnownHostsFile {folder}/known_hosts
    ProxyCommand none
"""

# sshd starts every command with the user's own shell. Under sshd, bash reads its bashrc files unless SHLVL says that
# it is not the first shell. Other shells look for theirs in HOME.
_SERVER_CONFIG = """\
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/authorized_keys
AllowUsers {user}
SetEnv HOME={home} SHLVL=2
StrictModes no
UsePAM no
PasswordAuthentication no
PermitUserRC no
PrintMotd no
DisableForwarding yes
"""

# The host's $SHELL. As a login shell it reads the private home's .profile, and not this machine's /etc/profile.
_SHELL = """\
#!/bin/sh
command=
while [ $# -gt 0 ]; do
    case $1 in -*) ;; *) break ;; esac
    case $1 in -*l*) [ ! -f "$HOME/.profile" ] || . "$HOME/.profile" ;; esac
    case $1 in -*c*) command=-c ;; esac
    shift
done
exec /bin/sh $command "$@"
"""


class SshHosts:
    """Makes hosts. With `bin` at the front of PATH, `ssh NAME` reaches them, and reads nothing in the real ~/.ssh."""

    def __init__(self):
        # It holds tmux's sockets, whose paths may be only about 100 bytes long.
        self.folder = Path(tempfile.mkdtemp(prefix="fv-", dir="/tmp")).resolve()
        self.bin = self.folder / "bin"
        self.bin.mkdir()
        self.hosts = []
        _make_key(self.folder / "identity")
        config = self.folder / "config"
        config.write_text(_CLIENT_CONFIG.format(folder=self.folder))
        words = shlex.join([required(find_openssh("ssh"), "ssh"), "-F", str(config)])
        _write_program(self.bin / "ssh", f'#!/bin/sh\nexec {words} "$@"\n')

    def add(self, name="build", *, proxied=False, **environment):
        """Start a host. With `proxied`, ssh reaches it through its `proxy`."""
        host = SshHost(name, self.folder, proxied, environment)
        self.hosts.append(host)
        return host

    def close(self):
        for host in self.hosts:
            host.close()
        shutil.rmtree(self.folder, ignore_errors=True)


class SshHost:
    """One host. Each connection gets an sshd of its own, as under inetd, so a change applies from the next one.

    A session has `environment` and sshd's own variables. By default its PATH has fleetview and tmux.
    """

    def __init__(self, name, client_folder, proxied, environment):
        self.name = name
        self.folder = client_folder / f"host-{name}"
        self.home = self.folder / "home"
        self.home.mkdir(parents=True)
        self.environment = {
            "HOME": str(self.home),
            "TMUX_TMPDIR": str(self.folder),
            "PATH": _default_path(),
            "SHELL": str(self.folder / "shell"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }
        self._sshd = required(find_openssh("sshd"), "sshd")
        self._identity = (client_folder / "identity.pub").read_text()
        self._forced_command = None
        self._banner = ""
        self._servers = []
        _write_program(self.folder / "shell", _SHELL)
        self.set_environment(**environment)
        self.demand_second_factor(False)
        self.change_host_key()
        self.trust_host_key()
        self.authorize_key()
        self._make_privilege_folder()
        self._listener = Listener(self._accepted)
        self.proxy = Proxy(self._listener.port) if proxied else None
        port = (self.proxy or self._listener).port
        config = _HOST_CONFIG.format(name=name, address=LOOPBACK, port=port, folder=self.folder)
        (self.folder / "ssh_config").write_text(config)

    @property
    def connections(self):
        """How many have reached sshd so far, whether or not they logged in."""
        return len(self._servers)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def processes(self):
        """Each sshd that still runs, and what runs under it."""
        found = []
        for server in list(self._servers):
            if server.poll() is None:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process = psutil.Process(server.pid)
                    found += [process, *process.children(recursive=True)]
        return found

    def set_environment(self, **variables):
        """None removes a variable."""
        merged = self.environment | variables
        self.environment = {name: str(value) for name, value in merged.items() if value is not None}
        self._write_session()

    def force_command(self, command):
        """Run this shell command whatever the client asks for, which is then in SSH_ORIGINAL_COMMAND."""
        self._forced_command = command
        self._write_session()

    def print_banner(self, text):
        """On standard output before each command, as a login script would."""
        self._banner = text
        self._write_session()

    def authorize_key(self):
        command = f"exec /bin/sh {self.folder}/session"
        (self.folder / "authorized_keys").write_text(f'command="{command}" {self._identity}')

    def revoke_key(self):
        (self.folder / "authorized_keys").write_text("")

    def change_host_key(self):
        _make_key(self.folder / "host_key")

    def trust_host_key(self):
        (self.folder / "known_hosts").write_text(f"{self.name} {(self.folder / 'host_key.pub').read_text()}")

    def forget_host_key(self):
        (self.folder / "known_hosts").write_text("")

    def demand_second_factor(self, demanded=True):
        """The key is accepted, and then sshd asks for more. No answer satisfies it."""
        config = _SERVER_CONFIG.format(folder=self.folder, home=self.home, user=getpass.getuser())
        config += f"KbdInteractiveAuthentication {'yes' if demanded else 'no'}\n"
        config += f"AuthenticationMethods publickey{',keyboard-interactive' if demanded else ''}\n"
        (self.folder / "sshd_config").write_text(config)

    def close(self):
        """Also ends the tmux servers in the host's own TMUX_TMPDIR."""
        if self.proxy:
            self.proxy.close()
        self._listener.close()
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        for server in self._servers:
            server.wait()
        for path in self.folder.glob("tmux-*/*"):
            subprocess.run(["tmux", "-S", path, "kill-server"], capture_output=True, timeout=30, check=False)

    def _make_privilege_folder(self):
        """Root's sshd does not start without an empty folder that its service would make. Builds differ in which."""
        words = [self._sshd, "-t", "-f", self.folder / "sshd_config"]
        checked = subprocess.run(words, capture_output=True, text=True, check=False)
        if missing := re.search(r"Missing privilege separation directory: (\S+)", checked.stderr):
            Path(missing[1]).mkdir(mode=0o755, exist_ok=True)
        else:
            assert checked.returncode == 0, checked.stderr

    def _accepted(self, connection):
        words = [self._sshd, "-i", "-f", self.folder / "sshd_config", "-E", self.folder / "log"]
        with connection:
            streams = {"stdin": connection, "stdout": connection, "stderr": subprocess.DEVNULL}
            self._servers.append(subprocess.Popen(words, env={}, start_new_session=True, **streams))

    def _write_session(self):
        lines = ["unset HOME PATH SHELL SHLVL"]
        lines += [f"export {name}={shlex.quote(value)}" for name, value in self.environment.items()]
        lines += ['cd "$HOME"', f"printf %s {shlex.quote(self._banner)}"]
        if self._forced_command:
            lines.append(f"exec /bin/sh -c {shlex.quote(self._forced_command)}")
        else:
            lines += ["asked=${SSH_ORIGINAL_COMMAND:-/bin/sh}", "unset SSH_ORIGINAL_COMMAND"]
            lines.append('exec /bin/sh -c "$asked"')
        _write_program(self.folder / "session", "\n".join(lines) + "\n")


def _default_path():
    folders = [Path(sys.executable).parent, Path(required(shutil.which("tmux"), "tmux")).parent, "/usr/bin", "/bin"]
    return os.pathsep.join(dict.fromkeys(map(str, folders)))


def _make_key(path):
    path.unlink(missing_ok=True)
    keygen = required(find_openssh("ssh-keygen"), "ssh-keygen")
    subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", path], check=True)


def _write_program(path, text):
    # A session that is starting may be reading the old file.
    draft = path.with_suffix(".new")
    draft.write_text(text)
    draft.chmod(0o755)
    draft.replace(path)
