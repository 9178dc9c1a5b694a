"""A share of one host starts from the index, and gives the same bytes as without one."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from kernel.simulation import Simulation

PARTS = 5


@pytest.mark.parametrize("slice_bytes", ["1", "300", "2500"])
@pytest.mark.parametrize("question", [
    "top", "syscalls --by thread,syscall", "stats --by cpu,thread,mode,event", "sched --every 50us",
    "count --filter state.mode==syscall", "io", "report"])
def test_parts_that_make_the_index_at_once_or_use_it_add_up(weft, tmp_path, question, slice_bytes):
    trace = Simulation(tmp_path / "trace", 7, is_lossy=True).path
    environment = {"XDG_CACHE_HOME": str(tmp_path), "WEFT_SLICE_BYTES": slice_bytes}
    weft(*question.split(), "--no-index", "--partial", "-o", tmp_path / "whole", trace)
    whole = weft("merge", "--format", "json", tmp_path / "whole")

    def store(number):
        weft(*question.split(), "--part", f"{number}/{PARTS}", "--partial",
             "-o", tmp_path / str(number), trace, env=environment)
        return tmp_path / str(number)

    for _ in "making it", "using it":
        with ThreadPoolExecutor(PARTS) as pool:
            merged = weft("merge", "--format", "json", *pool.map(store, range(1, PARTS + 1)))
        assert (merged.stdout, merged.stderr) == (whole.stdout, whole.stderr)
        # An annex has the name of its index, but for the first 16 digits.
        assert len({name[16:] for name in os.listdir(tmp_path / "weft")}) == 1


def test_the_last_part_reads_only_its_slices(weft, program, tmp_path):
    trace = Simulation(tmp_path / "trace", 5, steps=40_000).path

    def bytes_read():
        output = subprocess.check_output(
            [program("bash"), "-c", '"$@" > /dev/null; grep rchar /proc/$$/io', "-", weft.path,
             "top", "-j1", "--part", "10/10", trace],
            env={**os.environ, "XDG_CACHE_HOME": str(tmp_path), "WEFT_SLICE_BYTES": "20000"})
        return int(output.split()[1])

    first = bytes_read()
    assert bytes_read() < first - sum(path.stat().st_size for path in trace.glob("channel*")) / 2
