"""`usage`: tokens, and what they would cost."""

import re
from collections.abc import Sequence

import click

from fleetview.cli.options import GlobalOptions, json_option, since_option
from fleetview.cli.output import say_bytes, say_json, say_table, tell
from fleetview.core.model.usage import Grouping, Usage, UsageRow
from fleetview.core.text.usage_words import CAVEAT, cost_words, total_of, unpriced_words
from fleetview.public.usage import export_usage_row

_KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


@click.command()
@click.option(
    "--by",
    type=click.Choice([grouping.value for grouping in Grouping], case_sensitive=False),
    default=Grouping.CREDENTIAL.value,
    show_default=True,
    help="What to sum by.",
)
@since_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@json_option
@click.pass_obj
def usage(options: GlobalOptions, by: str, since: float | None, as_csv: bool, as_json: bool) -> None:
    """Show the tokens that were used, and their cost at list price."""
    if as_csv and as_json:
        raise click.UsageError("expected either --csv or --json")
    grouping = Grouping(by)
    with options.fleet() as fleet:
        rows = fleet.usage(grouping, since)
    if as_json:
        say_json([export_usage_row(row) for row in rows])
    elif as_csv:
        _say_csv(rows, grouping)
    elif rows:
        _say_table(rows, grouping)
    else:
        tell("No usage has been recorded yet." if since is None else "No usage has been recorded since then.")


def _say_csv(rows: Sequence[UsageRow], grouping: Grouping) -> None:
    from fleetview.cli.spreadsheet import as_text, to_csv

    lines: list[list[str | float | None]] = []
    for row in rows:
        is_date = grouping is Grouping.DAY and re.fullmatch(r"\d{4}-\d\d-\d\d", row.key)
        key = row.key if is_date else as_text(row.key)
        lines.append([key, row.turns, *row.usage.counts, export_usage_row(row)["cost"]])
    say_bytes(to_csv(("key", "turns", *_KINDS, "cost"), lines))


def _say_table(rows: Sequence[UsageRow], grouping: Grouping) -> None:
    total = total_of(rows)
    heading = [name.upper().replace("_", " ") for name in (grouping, "turns", *_KINDS, "cost")]
    lines = [_line(row.key or "-", f"{row.turns:,}", row.usage) for row in rows]
    # One turn can use several models, so those rows' turns have no sum.
    turns = "" if grouping is Grouping.MODEL else f"{sum(row.turns for row in rows):,}"
    lines.append(_line("total", turns, total))
    say_table(heading, lines, numbers=range(1, len(heading) - 1))
    if total.unpriced:
        tell(unpriced_words(total))
    tell(CAVEAT)


def _line(key: str, turns: str, usage: Usage) -> list[str]:
    return [key, turns, *(f"{count:,}" for count in usage.counts), cost_words(usage)]


COMMANDS = (usage,)
