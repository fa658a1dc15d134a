import pytest

from fleetview.agents.rulebooks import load_rulebook


@pytest.fixture
def load(tmp_path):
    """Loads an agent's rules with this text as the user's file."""

    def load(text, agent="claude"):
        (tmp_path / f"{agent}.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_rulebook(agent, tmp_path)

    return load
