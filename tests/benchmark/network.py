"""Hosts for the benchmark: each has its own home, tmux server and agents, behind a real sshd and a delaying proxy."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from fleetview.demo.sandbox import private_sandbox
from tests.benchmark.bench import Bench
from tests.support.proxy import Proxy
from tests.support.sshd import SshHosts

_BYTES_FOR_AN_AGENT = 3.5e6
_BYTES_FOR_A_HOST = 150e6


class Host(NamedTuple):
    name: str
    bench: Bench  # as it is seen from the host itself
    proxy: Proxy


class Network(NamedTuple):
    hosts: list[Host]
    config: Path  # settings that name them all
    path: str  # a PATH whose `ssh` reaches them


@contextmanager
def network_of(bench: Bench) -> Iterator[Network]:
    """Every host's agents are idle, and use the same accounts."""
    sizes = bench.sizes
    _require_memory(sizes.hosts * (_BYTES_FOR_A_HOST + sizes.host_panes * _BYTES_FOR_AN_AGENT))
    with ExitStack() as stack:
        ssh_hosts = SshHosts()
        stack.callback(ssh_hosts.close)
        hosts = []
        for number in range(1, sizes.hosts + 1):
            own = Bench(stack.enter_context(private_sandbox()), sizes, bench.seconds, bench.seed, bench.program)
            stack.callback(own.fleet.close)
            hosts.append(_start_host(ssh_hosts, number, own))
            print(f"[hosts] {number} of {sizes.hosts} have started", file=sys.stderr)
        config = ssh_hosts.folder / "fleetview.toml"
        config.write_text("".join(f"[[hosts]]\nname = '{host.name}'\nssh = '{host.name}'\n" for host in hosts))
        yield Network(hosts, config, f"{ssh_hosts.bin}{os.pathsep}{bench.environment['PATH']}")


def _start_host(ssh_hosts: SshHosts, number: int, own: Bench) -> Host:
    own.fleet.first_number = number * max(1000, own.sizes.host_panes)
    own.fleet.sign_in()
    own.fleet.arrange(own.sizes.host_panes)
    own.fleet.make_default_server()  # `serve` finds it by itself, as on a real host
    environment = {name: value for name, value in own.environment.items() if name != "PATH"}
    server = ssh_hosts.add(f"host-{number}", proxied=True, **environment)
    server.proxy.delay(own.sizes.delay)
    return Host(server.name, own, server.proxy)


def _require_memory(needed: float) -> None:
    available = psutil.virtual_memory().available
    if needed > available:
        raise MemoryError(
            f"these hosts need about {needed / 1e9:.1f} GB, and {available / 1e9:.1f} GB are free: "
            "lower --hosts or --host-panes"
        )
