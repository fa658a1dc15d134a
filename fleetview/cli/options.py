"""The options before a command, and those that several commands share."""

import time
from contextlib import AbstractContextManager, closing
from functools import cached_property
from pathlib import Path

import click
from msgspec import Struct
from msgspec.structs import replace

from fleetview.cli.output import warn
from fleetview.core.model.errors import UsageError
from fleetview.core.text.format import parse_duration
from fleetview.engine.connect import FleetOptions, Scope, open_fleet
from fleetview.engine.fleet import Fleet
from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings, load_settings


class GlobalOptions(Struct, frozen=True, dict=True):
    """What stands before the command."""

    server: Server
    read_only: bool
    config: Path | None
    theme: str | None
    only_ascii: bool
    is_server_named: bool = False  # by -S or -L
    everything: bool = False
    host: str | None = None

    @cached_property
    def settings(self) -> Settings:
        settings = load_settings(self.config)
        theme = self.theme or settings.console.theme
        only_ascii = self.only_ascii or settings.console.ascii
        return replace(settings, console=replace(settings.console, theme=theme, ascii=only_ascii))

    @property
    def scope(self) -> Scope:
        """Of a command."""
        return Scope.of(self.everything, self.is_server_named, self.host)

    @property
    def widest_scope(self) -> Scope:
        """Of the console and the daemon, which have every source unless the options narrow them."""
        return Scope.of(self.everything or not self.is_server_named, self.is_server_named, self.host)

    def fleet_options(self, scope: Scope) -> FleetOptions:
        return FleetOptions(
            self.server, self.settings, self.read_only, is_server_named=self.is_server_named, scope=scope
        )

    def fleet(self, carries_out_orders: bool = False, scope: Scope | None = None) -> AbstractContextManager[Fleet]:
        options = self.fleet_options(scope or self.scope)
        return closing(open_fleet(replace(options, warn=warn, carries_out_orders=carries_out_orders)))


def as_seconds(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    """The callback of an option that takes a length of time."""
    if text is None:
        return None
    try:
        return parse_duration(text)
    except UsageError as error:
        raise click.BadParameter(str(error)) from None


def as_moment(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    """The callback of an option that takes a time."""
    if text is None:
        return None
    from fleetview.core.text.moments import parse_moment

    try:
        return parse_moment(text, time.time())
    except UsageError as error:
        raise click.BadParameter(str(error)) from None


since_option = click.option(
    "--since", callback=as_moment, metavar="8h|TIME", help="From then on: 8h, 22:30, yesterday or 2026-12-30."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
reason_option = click.option("--reason", default="", metavar="TEXT", help="Why, for the ledger.")
wait_for_credential_option = click.option(
    "--wait", "waits", is_flag=True, help="With no healthy credential, wait for one."
)
credential_timeout_option = click.option(
    "--timeout", callback=as_seconds, metavar="DURATION", help="How long --wait waits. Without it, for ever."
)
