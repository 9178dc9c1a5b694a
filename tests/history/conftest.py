import pytest

from support.command import BUILD

PLUGINS = BUILD / "tests/history"


class Cache:
    """The command with a cache folder of its own, and slices of a chosen size."""

    def __init__(self, weft, folder):
        self.weft, self.folder = weft, folder

    def __call__(self, slice_bytes, *arguments, **options):
        env = {"XDG_CACHE_HOME": str(self.folder), "WEFT_SLICE_BYTES": str(slice_bytes)}
        done = self.weft(*arguments, env=env, **options)
        return done.stdout, done.stderr

    def indexes(self):
        return sorted(self.folder.glob("weft/*"))


@pytest.fixture
def cache(weft, tmp_path):
    return Cache(weft, tmp_path / "cache")


@pytest.fixture
def facts():
    return "facts", "--plugin", PLUGINS / "facts.so"
