"""The demo's second host: this fleetview, run with another sandbox's home, ledger and tmux server."""

import json
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from fleetview.core.model.observation import Timers
from fleetview.core.model.recovery import Recovery
from fleetview.demo.sandbox import bare_environment
from fleetview.settings.schema import HostSettings, NamedCredential, Shared

# After `kill -9` of the demo, fleetview may write its ledger once more while the sandbox is being removed. So whichever
# of the two ends last removes it.
_SCRIPT = """\
#!/bin/sh
cd {sandbox}/home || exit
{fleetview} "$@"
status=$?
[ -e "$0" ] || rm -rf {sandbox}
exit $status
"""
_STARTER = "import sys; sys.path[0] = {root!r}; from fleetview.cli.main import main; main()"


def set_up_host(
    name: str, sandbox: Path, credentials: Sequence[NamedCredential], timers: Timers, recovery: Recovery
) -> HostSettings:
    """Write its settings, and the program that stands in the place of ssh."""
    tables = [("[timers]", timers), ("[recovery]", recovery), ("[shared]", Shared(name=name))]
    tables += [("[[credentials]]", credential) for credential in credentials]
    settings = sandbox / "home/.config/fleetview/config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text("".join(_table(heading, msgspec.to_builtins(values)) for heading, values in tables), "utf-8")

    environment = bare_environment(sandbox)
    environment["PATH"] = f"{sandbox / 'bin'}:{environment['PATH']}"
    variables = [f"{variable}={value}" for variable, value in environment.items()]
    starter = _STARTER.format(root=str(Path(__file__).parents[2]))
    words = shlex.join([*variables, sys.executable, "-c", starter, "-S", str(sandbox / "demo")])
    # A terminal is passed on for going to a pane, and a login so that the operator's orders have the same name on them.
    fleetview = f'env -i TERM="$TERM" LOGNAME="$LOGNAME" {words}'
    program = sandbox / "fleetview"
    program.write_text(_SCRIPT.format(sandbox=shlex.quote(str(sandbox)), fleetview=fleetview), "utf-8")
    program.chmod(0o700)
    return HostSettings(name, command=(str(program),))


def _table(heading: str, values: Mapping[str, object]) -> str:
    """Numbers, strings, booleans and lists of them are written in TOML as in JSON."""
    rows = [f"{key} = {json.dumps(value)}" for key, value in values.items() if value not in (None, {})]
    return "\n".join([heading, *rows, "", ""])
