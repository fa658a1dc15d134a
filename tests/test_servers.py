"""The servers and the proxy that other tests rely on do what those tests take them to do."""

import select
import socket
import subprocess
import time

import pytest

from tests.support.listener import LOOPBACK
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for


def ssh(name, command="true"):
    words = ["ssh", "-T", "-oBatchMode=yes", name, command]
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60, check=False)


def test_a_session_has_the_chosen_environment_and_runs_no_login_script(ssh_hosts):
    host = ssh_hosts.add(proxied=True, PATH="/bin:/chosen", NOTE="it's")
    (host.home / ".bashrc").write_text("echo bashrc")
    (host.home / ".profile").write_text("PATH=$PATH:/login")
    shown = ssh("build", "echo \"$PWD $HOME $TMUX_TMPDIR $PATH $NOTE\"; $SHELL -lc 'echo $PATH'")
    assert shown.stdout == f"{host.home} {host.home} {host.folder} /bin:/chosen it's\n/bin:/chosen:/login\n"
    assert shown.stderr == ""
    assert host.connections == 1
    assert host.proxy.down.bytes > 0
    wait_for(lambda: not host.processes())


def test_a_banner_and_a_forced_command(ssh_hosts):
    host = ssh_hosts.add()
    host.print_banner("Welcome\n")
    host.force_command('echo "not $SSH_ORIGINAL_COMMAND"')
    assert ssh("build", "date").stdout == "Welcome\nnot date\n"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("revoke_key", "Permission denied (publickey)"),
        ("change_host_key", "REMOTE HOST IDENTIFICATION HAS CHANGED"),
        ("forget_host_key", "Host key verification failed"),
        ("demand_second_factor", "Permission denied (keyboard-interactive)"),
    ],
)
def test_a_login_fails_on_one_host_alone(ssh_hosts, fault, words):
    ssh_hosts.add("other")
    getattr(ssh_hosts.add(), fault)()
    assert words in ssh("build").stderr
    assert ssh("other").returncode == 0


@pytest.fixture
def link():
    with socket.create_server((LOOPBACK, 0)) as listener, Proxy(listener.getsockname()[1]) as proxy:
        client = socket.create_connection((LOOPBACK, proxy.port), timeout=30)
        with client, listener.accept()[0] as server:
            server.settimeout(30)
            yield proxy, client, server


def test_the_proxy_delays_and_counts(link):
    proxy, client, server = link
    proxy.delay(0.1, "up")
    began = time.monotonic()
    client.sendall(b"four")
    assert server.recv(9) == b"four"
    assert time.monotonic() - began >= 0.1
    assert (proxy.up.bytes, proxy.down.bytes) == (4, 0)


def test_the_proxy_stalls_one_direction_and_loses_nothing(link):
    proxy, client, server = link
    proxy.stall("down")
    server.sendall(b"held")
    server.shutdown(socket.SHUT_WR)
    client.sendall(b"free")
    assert server.recv(9) == b"free"
    assert select.select([client], [], [], 0.05)[0] == []
    proxy.resume()
    assert [client.recv(9), client.recv(9)] == [b"held", b""]


def test_the_proxy_cuts_and_refuses(link):
    proxy, client, server = link
    proxy.refuse()
    proxy.cut()
    assert [client.recv(9), server.recv(9)] == [b"", b""]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((LOOPBACK, proxy.port))
    proxy.resume()
    socket.create_connection((LOOPBACK, proxy.port)).close()
    wait_for(lambda: proxy.connections == 2)


def test_the_database_keeps_its_rows_over_a_restart(database):
    database.execute("CREATE TABLE kept AS SELECT 7")
    database.server.stop()
    database.server.start()
    assert database.execute("SELECT * FROM kept") == [(7,)]
