import importlib
import sys

import pytest


@pytest.fixture(scope="session")
def package(build):
    """The build's copy, which must find the library with nothing set."""
    sys.path.insert(0, str(build / "python"))
    try:
        return importlib.import_module("weft")
    finally:
        del sys.path[0]
