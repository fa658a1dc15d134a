"""One console on many hosts: how soon it shows a dialog, its traffic, its keys and its memory."""

import os
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import cycle
from pathlib import Path
from statistics import mean

import psutil

from tests.benchmark.bench import Bench, megabytes
from tests.benchmark.interaction import SAME_DELAY, key_delays
from tests.benchmark.latency import drawn_at, told
from tests.benchmark.network import Host, Network, network_of
from tests.benchmark.report import Row, ms, p95, times
from tests.benchmark.terminal import Console, console_on
from tests.support.waiting import wait_for

_ASK = "clean up #permission"
_PROBES = 40
_BETWEEN_PROBES = (0.5, 1.0)  # seconds, so that the dialogs show in the order in which they were drawn
_SETTLING = 5.0
_FIRST_ROW = 10  # the rows above the selection get fewer when those of a hung host move down
_MEMORY = 200


def many_hosts(bench: Bench) -> Iterator[Row]:
    sizes = bench.sizes
    subject = f"{sizes.hosts} hosts of {sizes.host_panes} panes"
    # The console draws this one, so that it draws nothing of any host.
    bench.fleet.arrange(1)
    bench.fleet.say(bench.fleet.panes, _ASK)
    with network_of(bench) as network:
        hosts = network.hosts
        with closing(_console(bench, network)) as console:
            yield _first_traffic(hosts, sizes.host_panes)
            yield from _traffic(bench, console, hosts, f"{subject}, idle", allowed=100)
            # All hosts share this machine. With more of them busy, the measure would be of the wait for a core.
            busy_hosts = hosts[: os.cpu_count()]
            for host in busy_hosts:
                host.bench.fleet.arrange(sizes.host_panes, sizes.host_panes // 5)
            subject += f", a fifth busy on {len(busy_hosts)} of them"
            yield from _traffic(bench, console, busy_hosts, subject, allowed=5000)
            probes = min(_PROBES, sizes.host_panes - sizes.host_panes // 5)
            remote = _dialog_delays(console, [host.bench for host in hosts], probes, in_need=1)
            usual_keys = p95(key_delays(console, _FIRST_ROW))
            yield from _memory(console, subject)
            yield _keys_beside_hung(console, hosts[0], usual_keys, subject)
        for host in hosts:
            _put_idle_to_rest(host.bench)
            host.bench.status()
        # The other hosts' agents go on working, so the machine is as busy as it was.
        with console_on(hosts[0].bench) as console:
            local = _dialog_delays(console, [hosts[0].bench], probes, in_need=0)
        yield from _dialogs(local, remote, 2 * sizes.delay, subject)
        for host in hosts:
            bench.verdicts += host.bench.verdicts
            bench.wrong += [f"{host.name}: {wrong}" for wrong in host.bench.wrong]


def _console(bench: Bench, network: Network) -> Console:
    console = Console(bench, {"PATH": network.path}, bench.command("--config", str(network.config), "--all"))
    agents = 1 + bench.sizes.hosts * bench.sizes.host_panes
    try:
        console.painted(lambda: console.shown(rf"\b({agents}|{agents:,}) agents +◆ 1 needs you"))
    except BaseException:
        console.close()
        raise
    console.press("g")
    return console


def _first_traffic(hosts: Sequence[Host], panes: int) -> Row:
    sent = mean(host.proxy.down.bytes for host in hosts)
    return Row(f"Traffic from a host of {panes} panes until the console shows all", f"{sent / 1000:.0f} kB")


def _traffic(bench: Bench, console: Console, hosts: Sequence[Host], subject: str, allowed: int) -> Iterator[Row]:
    """What ssh writes to its socket. By default the time covers one renewal of each host's report of load."""
    time.sleep(_SETTLING)
    seconds = 4 * bench.seconds
    before = [(host.proxy.down.bytes, host.proxy.up.bytes) for host in hosts]
    cpu_before = sum(console.process.cpu_times()[:2])
    time.sleep(seconds)
    cpu = (sum(console.process.cpu_times()[:2]) - cpu_before) / seconds
    sent = [(host.proxy.down.bytes - down) / seconds for host, (down, _) in zip(hosts, before, strict=True)]
    received = [(host.proxy.up.bytes - up) / seconds for host, (_, up) in zip(hosts, before, strict=True)]
    console.catch_up()
    if not console.shown(r"Raw .*agent-000\b") or any(host.proxy.connections != 1 for host in hosts):
        raise RuntimeError("a host's pane was drawn, or a link was lost")
    figure = f"{mean(sent):,.0f} B/s from it (at most {max(sent):,.0f}), and {mean(received):,.0f} B/s to it"
    yield Row(f"Traffic of one host with no pane drawn, {subject}", figure, f"{allowed:,} B/s", max(sent) <= allowed)
    yield Row(f"CPU of the console, {subject}", f"{cpu:.1%} itself")


def _dialog_delays(console: Console, benches: Sequence[Bench], count: int, in_need: int) -> list[float]:
    """Until the status line counts each one. `in_need` is its count before the first."""
    dice = random.Random(1)
    probes = []
    for number, bench in zip(range(count), cycle(benches), strict=False):
        probes.append((bench, bench.fleet.panes[bench.fleet.busy + number // len(benches)]))
    panes = {bench: bench.status()[1] for bench in benches}
    console.catch_up()
    for bench, pane in probes:
        bench.fleet.say([pane], _ASK)
        time.sleep(dice.uniform(*_BETWEEN_PROBES))
    time.sleep(_SETTLING)
    shown = []
    for wanted in range(in_need + 1, in_need + count + 1):
        is_counted = bool(shown) and _in_need(console) >= wanted
        shown.append(shown[-1] if is_counted else console.painted(lambda wanted=wanted: _in_need(console) >= wanted))
    to_unix_time = time.time() - time.perf_counter()
    drawn = sorted(drawn_at(Path(panes[bench][pane]["transcript"])) for bench, pane in probes)
    return [at + to_unix_time - since for at, since in zip(shown, drawn, strict=True)]


def _in_need(console: Console) -> int:
    words = console.shown(r"◆ \d+ needs? you")
    return int(words.split()[1]) if words else 0


def _put_idle_to_rest(bench: Bench) -> None:
    bench.fleet.put_to_rest(bench.fleet.panes[bench.fleet.busy :][:_PROBES])


def _dialogs(local: list[float], remote: list[float], round_trip: float, subject: str) -> Iterator[Row]:
    yield Row("p95 from a dialog to a console on the same host", told(local))
    allowed = p95(local) + round_trip + 0.1
    goal = f"that, a round trip of {ms(round_trip)} and 100 ms: {ms(allowed)}"
    measure = f"p95 from a dialog on a host to the console, {subject}"
    yield Row(measure, told(remote), goal, p95(remote) <= allowed)


def _keys_beside_hung(console: Console, hung: Host, usual: float, subject: str) -> Row:
    """The top rows are the dialogs, of which the hung host has its share. Its link is given up during the keys."""
    hung.proxy.stall()
    beside_hung = p95(key_delays(console, _FIRST_ROW))
    wait_for(lambda: hung.proxy.connections > 1)  # which shows that the console has noticed
    hung.proxy.resume()
    figure = f"{ms(beside_hung)} against {ms(usual)}: {times(beside_hung, usual)}"
    measure = f"p95 from key to paint with one host hung and with none, {subject}"
    return Row(measure, figure, f"{SAME_DELAY}×", beside_hung <= SAME_DELAY * usual)


def _memory(console: Console, subject: str) -> Iterator[Row]:
    own = megabytes(console.process)
    yield Row(f"Resident memory of the console, {subject}", f"{own:.0f} MB", f"{_MEMORY} MB", own <= _MEMORY)
    clients = [child for child in console.process.children() if _is_ssh(child)]
    resident = sum(map(megabytes, clients))
    private = sum(client.memory_full_info().uss for client in clients) / 1e6
    yield Row(f"Memory of its {len(clients)} ssh clients", f"{resident:.0f} MB resident, {private:.0f} MB not shared")


def _is_ssh(process: psutil.Process) -> bool:
    """The console's calls to tmux come and go."""
    try:
        return process.name() == "ssh"
    except psutil.NoSuchProcess:
        return False
