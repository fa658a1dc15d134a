"""The options before the command, and the engine that they describe."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
from msgspec.structs import replace

from fleetview.cli.output import tell
from fleetview.core.model.errors import UsageError
from fleetview.core.text.format import parse_duration
from fleetview.engine.desk import Desk
from fleetview.engine.kit import Kit
from fleetview.host.tmux import Server
from fleetview.settings.log import keep_log
from fleetview.settings.schema import Settings, load_settings


@dataclass
class Invocation:
    server: Server
    read_only: bool
    config: Path | None
    theme: str | None
    only_ascii: bool

    @cached_property
    def settings(self) -> Settings:
        settings = load_settings(self.config)
        console = settings.console
        console = replace(console, theme=self.theme or console.theme, ascii=self.only_ascii or console.ascii)
        return replace(settings, console=console)

    def kit(self) -> Kit:
        kit = Kit(self.server, self.settings)
        kit.rules.check()
        return kit

    @contextmanager
    def desk(self, needs_server: bool = True, acts: bool = False, watches_on: bool = False) -> Iterator[Desk]:
        """An engine with a fresh view."""
        with Desk(self.kit(), self.read_only, watches_on) as desk:
            if acts:
                desk.require_actions()
            if not self.read_only:
                keep_log()
            view = desk.fresh(needs_server)
            if view.stale:
                tell(f"fleetview: {view.stale}; this is what was last recorded")
            if view.ledger_trouble and not acts:
                tell(f"fleetview: {view.ledger_trouble}; nothing is being recorded")
            yield desk


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_duration(str(value))
        except UsageError as error:
            self.fail(str(error), param, ctx)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
timeout_option = click.option("--timeout", type=Duration(), default="10m", show_default=True, help="How long to wait.")
