"""Where the `fleetview` command starts."""

import gc


def main() -> None:
    """Imports make many objects and no garbage. Keeping them from the collector saves a short command's time."""
    gc.disable()
    from fleetview.cli.main import main as run_command

    gc.freeze()
    gc.enable()
    try:
        run_command()
    finally:
        gc.freeze()  # or Python would walk the later imports as it exits


if __name__ == "__main__":
    main()
