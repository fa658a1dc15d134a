import time

import pytest

from tests.ui.driving import Operator, running_operators


@pytest.fixture(autouse=True)
def utc(home):
    time.tzset()


@pytest.fixture(autouse=True)
def close_operators(home):
    yield
    while running_operators:
        running_operators.pop().close()


@pytest.fixture
def operator():
    return Operator()
