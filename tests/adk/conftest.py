import pytest

from tests.support.adk import Bank


@pytest.fixture
def bank():
    return Bank()
