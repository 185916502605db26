"""Google's APIs on loopback, and credentials that are no one's."""

import json
from urllib.parse import parse_qsl, urlsplit

import google.auth
import pytest
from google.auth.exceptions import DefaultCredentialsError

from tests.support.loopback import Loopback


class GoogleApi(Loopback):
    """Set `reply` to a function of a request's path, query and body. It gives a status and the JSON."""

    def __init__(self, reply):
        self.reply, self.requests = reply, []

    def handle(self, path, body):
        address = urlsplit(path)
        self.requests.append(request := (address.path, dict(parse_qsl(address.query)), body))
        status, answer = self.reply(*request)
        return status, json.dumps(answer).encode()


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch):
    def none(**_):
        raise DefaultCredentialsError

    monkeypatch.setattr(google.auth, "default", none)
