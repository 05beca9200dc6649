from contextlib import ExitStack

import pytest

from support.postgres import Postgres
from support.product import product_in


@pytest.fixture
def install(tmp_path):
    """install(config) gives a Product in the test's folder, and shuts it down afterwards."""
    with ExitStack() as stack:
        yield lambda config, folder=tmp_path: stack.enter_context(product_in(folder, config))


@pytest.fixture(scope="session")
def postgres():
    """One server for many tests; each makes its own database."""
    with Postgres() as server:
        yield server
