"""No export or cut depends on the slices or the index."""

import random

import pytest

from history.test_slices import WRITERS, windows
from kernel.simulation import Simulation


def check(weft, cache, slice_bytes, folder, *arguments):
    def contents(path):
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        return [file.read_bytes() for file in files if file.is_file()]

    for to in "parquet", "perfetto", "ctf":
        plain, sliced = folder / f"plain.{to}", folder / f"sliced.{to}"
        weft("convert", "--to", to, "--force", "-o", plain, "--no-index", *arguments)
        cache(slice_bytes, "convert", "--to", to, "--force", "-o", sliced, *arguments)
        assert contents(sliced) == contents(plain), (to, arguments)


@pytest.mark.parametrize("seed, slice_bytes", [(0, 1), (1, 700)])
@pytest.mark.parametrize("kind", WRITERS)
def test_built_traces(weft, cache, tmp_path, kind, seed, slice_bytes):
    trace = WRITERS[kind](tmp_path / "trace", seed)
    filters = [[]] * 5 + [["--filter", "state.mode == syscall"], ["--filter", "event == '*exit*'"]]
    for window, test in zip(windows(weft, trace, random.Random(seed), len(filters)), filters):
        check(weft, cache, slice_bytes, tmp_path, *window, *test, trace)


def test_several_hosts(weft, cache, tmp_path):
    for host in 0, 1:
        Simulation(tmp_path / "in" / f"host{host}", host, steps=600)
    for window in windows(weft, tmp_path / "in", random.Random(0), 4):
        check(weft, cache, 300, tmp_path, *window, tmp_path / "in")


@pytest.mark.parametrize("name", ["workload-known", "lost-events", "kernel-ust"])
def test_recordings(weft, cache, unpacked, tmp_path, name):
    for begin_ms in 600, 300, 900:
        check(weft, cache, 20_000, tmp_path, "--begin", f"+{begin_ms}ms", "--end",
              f"+{begin_ms + 20}ms", unpacked(name))
