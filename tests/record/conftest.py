import pytest

from support.stand_ins import Machine


@pytest.fixture
def machine(weft, tmp_path):
    return Machine(tmp_path, weft.path)


@pytest.fixture
def record(weft, machine, tmp_path):
    """Runs `weft record -o run` on the stand-ins, and gives what it said."""
    def run(*arguments, **options):
        return weft("record", "-o", "run", *arguments, env=machine.env, cwd=tmp_path,
                    **options).stderr
    return run
