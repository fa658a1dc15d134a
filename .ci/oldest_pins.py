"""Prints a pip constraint for the lowest version that pyproject.toml allows of each dependency and test tool."""

import re
import sys
import tomllib
from pathlib import Path

_LOWER_BOUND = re.compile(r"(?P<name>[\w.-]+)[^;]*?>=\s*(?P<version>[\w.]+)")


def main() -> None:
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    for requirement in project["dependencies"] + project["optional-dependencies"]["test"]:
        found = _LOWER_BOUND.match(requirement)
        if found is None:
            sys.exit(f"pyproject.toml: {requirement!r} needs a lower bound, written with >=")
        print(f"{found['name']}=={found['version']}")


if __name__ == "__main__":
    main()
