import pytest

from stacks.programs import APP, Binary


@pytest.fixture(scope="session")
def app(tmp_path_factory, program):
    program("nm")
    return Binary(tmp_path_factory.mktemp("app") / "app", APP, program("cc"))
