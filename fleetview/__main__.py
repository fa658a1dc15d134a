"""Where the `fleetview` command starts."""

import gc
import sys


def main() -> None:
    """Imports make many objects and no garbage. Keeping them from the collector saves a short command's time."""
    gc.disable()
    _run_if_status_line(sys.argv[1:])
    from fleetview.cli.main import main as run_command

    gc.freeze()
    gc.enable()
    try:
        run_command()
    finally:
        gc.freeze()  # or Python would walk the later imports as it exits


def _run_if_status_line(words: list[str]) -> None:
    """That command cannot wait for the others to be imported. An option, such as `--help`, takes the usual way."""
    if words[:1] != ["statusline"]:
        return
    has_separator = words[1:2] == ["--"]
    command = words[2:] if has_separator else words[1:]
    if has_separator or not command or not command[0].startswith("-"):
        from fleetview.cli.status_line import run_status_line

        run_status_line(command)
        sys.exit(0)


if __name__ == "__main__":
    main()
