import pytest

from tests.support.engine import monitor_of


@pytest.fixture
def monitor(tmux):
    with monitor_of(tmux) as opened:
        yield opened
