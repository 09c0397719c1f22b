"""A provider, and a gateway in front of it."""

import pytest
from gateway_clients import start_gateway
from mock_provider import Provider


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def gateway(user, provider):
    return start_gateway(user, provider.url)
