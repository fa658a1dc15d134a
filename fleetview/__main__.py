"""Where the `fleetview` command starts."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 10_000  # a pass over a large fleet makes thousands, and hardly any cycles


def main() -> None:
    """Imports make many objects and no garbage. Keeping them from the collector saves a short command's time."""
    gc.disable()
    from fleetview.cli.main import main as run_command

    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    try:
        run_command()
    finally:
        gc.freeze()  # or Python would walk the later imports as it exits


if __name__ == "__main__":
    main()
