"""`turns`, `search`, `digest` and `prune`: what has happened."""

import sys
import time
from collections.abc import Iterable, Sequence

import click

from fleetview.cli.options import GlobalOptions, as_moment, json_option, since_option
from fleetview.cli.output import require_stdout, say, say_json, say_json_list, say_table, tell, time_of_day, warn
from fleetview.core.history.phrases import prompt_words
from fleetview.core.model.enums import Outcome
from fleetview.core.model.history import DIGEST_LISTED, DIGEST_PERIOD, HITS_LISTED, Hit, Pruning, TurnFilter
from fleetview.core.model.ids import LOCAL_HOST, Ref
from fleetview.core.model.turn import Turn
from fleetview.core.text.format import duration, one_line
from fleetview.public.serialize import export_turn

_COUNT = click.IntRange(min=1, max=10**9)
_LONGEST_RESULT = 400


@click.command()
@click.argument("pane", required=False)
@since_option
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    type=click.Choice([outcome.value for outcome in Outcome], case_sensitive=False),
    metavar="NAME",
    help="Only those that ended so, such as completed or backend_exhausted. It can be repeated.",
)
@click.option("--credential", metavar="NAME", help="Only those that ran on it.")
@click.option("--limit", type=_COUNT, metavar="N", help="Only the newest N.")
@click.option("--extended", is_flag=True, help="Also those that ran in no pane.")
@json_option
@click.pass_obj
def turns(
    options: GlobalOptions,
    pane: str | None,
    since: float | None,
    outcomes: Sequence[str],
    credential: str | None,
    limit: int | None,
    extended: bool,
    as_json: bool,
) -> None:
    """List the turns, oldest first, also of panes that are gone."""
    wanted = TurnFilter(since, tuple(map(Outcome, outcomes)), credential, extended, limit)
    with options.fleet() as fleet:
        found = fleet.history(None if pane is None else Ref(pane), wanted)
        if as_json:
            say_json_list(map(export_turn, found))
            return
        rows = [_turn_row(turn) for turn in found]
    if rows:
        say_table(("TURN", "PANE", "STARTED", "TOOK", "OUTCOME", "PROMPT", "RESULT"), rows)
    elif since or outcomes or credential:
        tell("No such turn has been recorded.")
    else:
        tell("No turn has been recorded yet.")


def _turn_row(turn: Turn) -> tuple[str, ...]:
    took = duration((turn.settled_at or time.time()) - turn.started_at)
    result = one_line(turn.answer or turn.error or "", _LONGEST_RESULT)
    return turn.id, turn.name, time_of_day(turn.started_at), took, _outcome(turn), prompt_words(turn), result


def _outcome(turn: Turn) -> str:
    return f"{turn.outcome} (forced)" if turn.forced else turn.outcome


@click.command()
@click.argument("words", nargs=-1, required=True)
@since_option
@click.option("--limit", type=_COUNT, default=HITS_LISTED, show_default=True, metavar="N", help="Only the best N.")
@json_option
@click.pass_obj
def search(options: GlobalOptions, words: Sequence[str], since: float | None, limit: int, as_json: bool) -> None:
    """Find the turns whose prompt, answer or error has all the words, best first.

    The words are text, in any case. Put `--` before one that begins with a dash.
    """
    from fleetview.public.history import export_hit

    with options.fleet() as fleet:
        found = fleet.search(" ".join(words), since, limit + 1).hits
    hits = found[:limit]
    if as_json:
        say_json_list(map(export_hit, hits))
    elif hits:
        say_table(("TURN", "PANE", "STARTED", "OUTCOME", "FOUND"), map(_hit_row, hits))
        tell(f"`fleetview wait {hits[0].turn.id}` prints a whole answer, and `reopen` brings its conversation back.")
    else:
        tell("No turn has all of these words.")
    if len(found) > limit:
        tell(f"More than {limit:,} turns fit: add a word, --since, or a higher --limit.")


def _hit_row(hit: Hit) -> tuple[str, ...]:
    turn = hit.turn
    return turn.id, turn.name, time_of_day(turn.started_at), _outcome(turn), hit.snippet


@click.command()
@since_option
@click.option("--limit", type=_COUNT, metavar="N", help=f"The lines of each part: 10, or {DIGEST_LISTED} in JSON.")
@json_option
@click.pass_obj
def digest(options: GlobalOptions, since: float | None, limit: int | None, as_json: bool) -> None:
    """Say what finished, what failed, what recovery did, what waits, and the cost. Without --since, of 24 hours."""
    from fleetview.cli.digest import LINES_OF_A_PART, say_digest
    from fleetview.public.history import export_digest

    since = time.time() - DIGEST_PERIOD if since is None else since
    with options.fleet() as fleet:
        found = fleet.digest(since, limit or (DIGEST_LISTED if as_json else LINES_OF_A_PART))
    if as_json:
        say_json(export_digest(found))
    else:
        say_digest(found)


@click.command()
@click.option("--before", callback=as_moment, metavar="30d|TIME", help="Without it, as `history.keep_days` says.")
@click.option("--yes", "confirmed", is_flag=True, help="Do it. Without this, it only says what would go.")
@json_option
@click.pass_obj
def prune(options: GlobalOptions, before: float | None, confirmed: bool, as_json: bool) -> None:
    """Remove old turns and events, of all of a host's tmux servers, and give their space back."""
    from fleetview.public.history import export_pruning

    require_stdout()
    if before and before > time.time():
        warn(f"{time_of_day(before)} is in the future, so all of the history is before it")
    with options.fleet() as fleet:
        result = fleet.prune(before, confirmed)
    if as_json:
        say_json([export_pruning(pruning) for pruning in result.ledgers])
    else:
        _say_prunings(result.ledgers)
        if not confirmed:
            tell("Nothing was changed. `--yes` does it, and that cannot be undone.")
    if confirmed and result.failures:
        sys.exit(1)


def _say_prunings(prunings: Iterable[Pruning]) -> None:
    for pruning in prunings:
        host = "" if pruning.host == LOCAL_HOST else f"{pruning.host}: "
        what = f"{pruning.turns:,} turns and {pruning.events:,} events from before {time_of_day(pruning.before)}"
        size = _megabytes(pruning.bytes_before)
        if pruning.bytes_after is None:
            say(f"{host}{what} would be removed. The ledger has {size}.")
        else:
            say(f"{host}{what} were removed. The ledger has gone from {size} to {_megabytes(pruning.bytes_after)}.")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


COMMANDS = (turns, search, digest, prune)
