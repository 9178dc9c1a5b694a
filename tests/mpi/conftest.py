import pytest

from support.command import Command
from support.mpi import mpirun_arguments

# Open MPI keeps memory until exit.
ENVIRONMENT = {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}


@pytest.fixture
def on_ranks(build, program):
    mpirun = Command(program("mpirun"))
    if not (build / "weft-mpi").exists():
        pytest.skip("built without MPI")

    def run(ranks, *arguments, env=None, through=(), **options):
        return mpirun(*mpirun_arguments(ranks), *through, build / "weft-mpi", *arguments,
                      env={**ENVIRONMENT, **(env or {})}, **options)
    return run


@pytest.fixture
def same(weft, on_ranks):
    """Asks both programs, which must say the same. Returns the answer."""
    def run(ranks, *arguments, **options):
        shared, alone = on_ranks(ranks, *arguments, **options), weft(*arguments, **options)
        assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)
        return shared.stdout + shared.stderr
    return run
