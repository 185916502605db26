from datetime import UTC, datetime, timedelta

import pytest

from assurance._util import clock
from assurance.ledger import transaction
from tests.support.ledgers import location as location


@pytest.fixture
def days_ago(monkeypatch):
    """Call it to set this process's clock; a negative number of days sets it forward."""

    def set_back(days):
        class Clock(datetime):
            @classmethod
            def now(cls, zone):
                return datetime.now(UTC) - timedelta(days)

        for module in (clock, transaction):
            monkeypatch.setattr(module, "datetime", Clock)

    return set_back
