import pytest

from support.scene import ORIGIN_NS, Scene, window, write_service


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path, names={1: "main", 2: "worker", 3: "hog"})


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Of 40 requests, the server sleeps on three and syncs on two. Only read it."""
    return write_service(tmp_path_factory.mktemp("service"), 40,
                         sleeps={5: 2_000_000, 17: 8_000_000, 30: 3_000_000},
                         syncs={9: 4_000_000, 22: 1_500_000})


@pytest.fixture
def path_of(weft, tmp_path_factory):
    """The steps of a thread in a window, each as (begin, thread, state, detail)."""
    def run(trace, thread, begin_ns, end_ns, *options):
        arguments = "why", "--thread", thread, *window(begin_ns, end_ns), *options, trace
        rows = weft.rows(*arguments)
        # The first makes an index with a border at every event, and the second loads slices.
        sliced = {"WEFT_SLICE_BYTES": "1", "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}
        for _ in range(2):
            assert weft.rows(*arguments, env=sliced) == rows
        edges = [ORIGIN_NS + begin_ns, *(row["end_ns"] for row in rows)]
        assert edges == [*(row["begin_ns"] for row in rows), ORIGIN_NS + end_ns]
        return [(row["begin_ns"] - ORIGIN_NS, row["thread"], row["state"], row["detail"])
                for row in rows]
    return run
