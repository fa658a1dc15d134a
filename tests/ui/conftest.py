import time

import pytest

from tests.ui.driving import Operator


@pytest.fixture(autouse=True)
def utc(home):
    time.tzset()


@pytest.fixture
def operator():
    return Operator()
