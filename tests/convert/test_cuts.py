"""Every table of a cut is that window of the original."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

from kernel import laws
from kernel.script import window
from kernel.simulation import Simulation

# `Simulation(folder, 1, steps=300)` from 100 us to 200 us, as Weft 0.1.0 wrote it and read it.
VERSION_1 = Path(__file__).parent / "version-1-kernel"
DISK = 254 << 20


class Busy(Simulation):
    """Its threads also open files, use a disk and allocate pages."""

    def __init__(self, *arguments, **options):
        self.sectors = []
        super().__init__(*arguments, **options)

    def act(self, cpu):
        roll, now = self.dice.random(), (cpu.number, self.now_ns)
        request = {"dev": DISK, "nr_sector": 8, "rwbs": 1}
        if roll < 0.03:
            self.sectors.append(8 * self.dice.randrange(1, 5))
            self.script.emit(*now, "block_rq_issue", sector=self.sectors[-1], **request)
        elif roll < 0.06 and self.sectors:
            self.script.emit(*now, "block_rq_complete", sector=self.sectors.pop(0), **request)
        elif roll < 0.09:
            self.script.emit(*now, "irq_softirq_raise", vec=self.dice.choice([1, 3]))
        elif roll < 0.11:
            self.script.emit(*now, "kmem_mm_page_alloc", order=1)
        else:
            super().act(cpu)

    def enter_call(self, cpu, name):
        if self.now_ns == 1000:
            self.script.emit(0, self.now_ns, "lttng_statedump_block_device", dev=DISK,
                             diskname="vda")
        name = self.dice.choice(["openat", "openat", "close"]) if name == "futex" else name
        values = {"read": {"fd": self.dice.randrange(3)}, "close": {"fd": self.dice.randrange(3)},
                  "openat": {"dfd": -100, "filename": f"/file{self.now_ns}",
                             "flags": self.dice.choice([0, 0o2000000])}}.get(name, {})
        cpu.thread.call, cpu.thread.call_begin_ns = name, self.now_ns
        self.script.emit(cpu.number, self.now_ns, f"syscall_entry_{name}", **values)

    def leave_call(self, cpu):
        if cpu.thread.call != "openat":
            return super().leave_call(cpu)
        self.script.emit(cpu.number, self.now_ns, "syscall_exit_openat", ret=self.dice.randrange(3))
        cpu.thread.call = None
        return self.pass_time(1)


def event_times(weft, trace):
    rows = weft("convert", "--to", "csv", trace).stdout.splitlines()[1:]
    return [int(row.partition(",")[0]) for row in rows]


@pytest.mark.parametrize("is_lossy", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_cut_and_a_cut_of_it(weft, copy, tmp_path, seed, is_lossy):
    trace = Busy(tmp_path / "trace", seed, is_lossy=is_lossy, steps=3000).path
    dice = random.Random(seed)
    times = sorted(at + dice.choice([0, 0, 1]) for at in dice.sample(event_times(weft, trace), 4))
    outer, inner = window(times[0], times[3]), window(times[1], times[2])
    cut = copy("ctf", *outer, trace)
    laws.check_tables_are_of_window(weft, cut, trace, outer)
    laws.check_tables_are_of_window(weft, copy("ctf", *inner, cut), trace, inner)


def test_a_cut_is_the_same_from_what_an_earlier_one_saved(weft, copy, tmp_path):
    trace = Busy(tmp_path / "trace", 0, steps=2500).path
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "WEFT_SLICE_BYTES": "200"}
    times = event_times(weft, trace)
    for index in 500, 300, 900, 1100, 700:
        options = *window(times[index], times[index + 50]), trace
        weft("convert", "--to", "ctf", "--force", "-o", tmp_path / "sliced", *options, env=env)
        for file in copy("ctf", "--no-index", *options).iterdir():
            assert file.read_bytes() == (tmp_path / "sliced" / file.name).read_bytes()
        files = list((tmp_path / "cache/weft").iterdir())
        assert len(files) == 2
        if index == 1100:
            saved = min(files, key=lambda file: file.stat().st_size)
            saved.write_bytes(saved.read_bytes().replace(b"/file", b"/fake"))


def test_a_cut_that_is_redacted_or_filtered_names_no_open_file(weft, copy, tmp_path):
    trace = Busy(tmp_path / "trace", 0).path

    def count(*options):
        cut = copy("ctf", "--begin", "+1ms", *options, trace)
        return weft.json("count", "--filter", 'event == "weft_cut_file*"', cut)["events"]

    assert count() > 0
    assert count("--redact", "*comm") == count("--filter", 'event != "*close"') == 0


def test_a_cut_of_version_1_gives_what_it_gave(weft):
    answers = json.loads(VERSION_1.with_suffix(".json").read_text())
    for question, rows in answers.items():
        given = [{column: row[column] for column in rows[0]}
                 for row in weft.rows(*question.split(), VERSION_1)]
        assert rows and Counter(map(str, given)) == Counter(map(str, rows)), question
