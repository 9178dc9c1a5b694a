"""The kernel's history: how it is shared among threads, what its index saves, and memory.

The trace of ten times the length is generated, so it is compared with the generated one.
"""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
import urllib.request
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import generate
from frame import GENERATED_EVENTS, TIME_CAP_SECONDS, Bench, Measurement, Unavailable
from live.scripted_relay import ScriptedRelay

THREAD_TIMES = Path(__file__).resolve().parents[1] / "thread_times.c"
MEMORY_TARGET_MIB = 96
SAME_TIME = 1.5  # what a ratio of two short times may be, and still mean no growth
WINDOW_NS = 100_000_000
LIVE_STEPS_COMPARED = 5


@dataclass(frozen=True)
class Figures:
    """Those that must not grow with the trace."""
    windows: list[Measurement]
    peaks_mib: dict[str, float]


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def thread_seconds(bench: Bench, cache: Path | None, *arguments: object) -> list[float]:
    """The CPU time of each thread, in one run."""
    library = bench.generated("thread_times.so", lambda path: subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", THREAD_TIMES, "-o", path, "-ldl"], check=True))
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        times = Path(folder) / "times"
        process = subprocess.run(
            [bench.build / "weft", *map(str, arguments)], capture_output=True, text=True,
            env={**os.environ, "LD_PRELOAD": str(library), "THREAD_TIMES": str(times),
                 "XDG_CACHE_HOME": str(cache or folder)})
        if process.returncode != 0:
            raise Unavailable(process.stderr.strip())
        return [int(line) / 1e9 for line in times.read_text().split()]


def measure_sharing(bench: Bench, trace: Path, cache: Path, most_percent: int) -> None:
    for job in "top", "stats", "syscalls", "report":
        for when, used in ("first time", None), ("with an index", cache):
            alone = median(sum(thread_seconds(bench, used, job, "-j", 1, trace)) for _ in range(3))
            runs = [thread_seconds(bench, used, job, "-j", 16, trace) for _ in range(3)]
            percent = 100 * median(max(run) for run in runs) / alone
            total = median(sum(run) for run in runs) / alone
            bench.note(f"{job}, {when}: busiest of 16 threads", f"{percent:.1f}%",
                       f"of {alone:.3f} s at -j 1, and {total:.1f}x in all; "
                       + bench.verdict(f"<= {most_percent}%", percent <= most_percent))


def served_peak_mib(bench: Bench, trace: Path) -> float:
    """Of `view`, once it has said all that the first picture needs to know."""
    with (tempfile.TemporaryDirectory(dir=bench.folder) as cache,
          subprocess.Popen([bench.build / "weft", "view", "--no-open", trace], text=True,
                           stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                           env={**os.environ, "XDG_CACHE_HOME": cache}) as server):
        try:
            url = server.stdout.readline().strip() if server.stdout else ""
            if not url:
                raise Unavailable("view did not start")
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for question in "overview", "graphs", "waits":
                opener.open(url + question, timeout=TIME_CAP_SECONDS).read()
            status = Path(f"/proc/{server.pid}/status").read_text()
            return int(status.split("VmHWM:")[1].split()[0]) / 1024
        finally:
            server.send_signal(signal.SIGINT)


def window(begin_ns: int, length_ns: int) -> list[str]:
    return ["--begin", f"{begin_ns}ns", "--end", f"{begin_ns + length_ns}ns"]


def measure_windows(bench: Bench, trace: Path, cache: Path, scratch: Path,
                    top: Measurement) -> list[Measurement]:
    [span] = bench.json("cpus", "--every", "1000h", "--limit", 1, trace)["rows"]
    length_ns = span["end_ns"] - span["begin_ns"]
    middle_ns = span["begin_ns"] + length_ns // 2
    short = window(middle_ns, WINDOW_NS)
    threads = bench.json("top", *short, "--sort", "cpu,blocked", "--limit", 1, trace)["rows"]
    windows = [replace(bench.weft(*job, *short, "-j", 1, trace, cache=cache),
                       name=f"{job[0]} on 100 ms, after one report")
               for job in (["top"], ["syscalls"], ["why", "--thread", threads[0]["tid"]])]
    for measured in windows:
        bench.within(measured, top, 0.2)

    copy = "convert", "--to", "ctf", "--force", "-o", scratch / "copy", "-j", 1, trace
    whole = replace(bench.weft(*copy, cache=cache), name="a whole copy")
    bench.within(bench.weft(*copy, *window(middle_ns, length_ns // 100), cache=cache), whole, 0.1,
                 "a cut of 1%, with an index")
    return windows


def measure_trace(bench: Bench, trace: Path, tenth: Figures | None = None) -> Figures:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        scratch, cache = Path(folder), Path(folder) / "cache"
        top, report = (bench.weft(job, "-j", 1, trace) for job in ("top", "report"))
        bench.within(report, top, 2, "report -j 1, first time")

        thread_seconds(bench, cache, "report", trace)
        percent = 100 * size_of(cache) / size_of(trace)
        bench.note("the index after one report", f"{size_of(cache) / 2**20:.1f} MiB",
                   f"{percent:.1f}% of the trace; " + bench.verdict("< 10%", percent < 10))
        measure_sharing(bench, trace, cache, 5 if tenth else 20)
        windows = measure_windows(bench, trace, cache, scratch, top)
        for ours, shorter in zip(windows, tenth.windows if tenth else []):
            bench.within(ours, replace(shorter, name="in a tenth of the trace"), SAME_TIME)

        peaks_mib = {
            "report": bench.weft("report", trace).peak_bytes / 2**20,
            "report -j 16": bench.weft("report", "-j", 16, trace).peak_bytes / 2**20,
            "view": served_peak_mib(bench, trace),
            "view -o": bench.weft("view", "-o", scratch / "page.html", trace).peak_bytes / 2**20,
        }
    for name, peak_mib in peaks_mib.items():
        note_memory(bench, name, peak_mib, MEMORY_TARGET_MIB * (2 if tenth else 1),
                    f"{peak_mib / tenth.peaks_mib[name]:.1f}x that of a tenth; " if tenth else "")
    return Figures(windows, peaks_mib)


def note_memory(bench: Bench, name: str, peak_mib: float, most_mib: int, remark: str) -> None:
    bench.note(f"memory of {name}", f"{peak_mib:.0f} MiB",
               remark + bench.verdict(f"< {most_mib} MiB", peak_mib < most_mib))


def measure_series(bench: Bench, trace: Path, period: str) -> None:
    series = bench.weft("top", "--every", period, "--format", "csv", trace)
    note_memory(bench, f"top --every {period}, as CSV", series.peak_bytes / 2**20,
                MEMORY_TARGET_MIB, f"in {series.seconds:.1f} s; ")


def measure_live_steps(bench: Bench) -> None:
    """A step is one period of the generated trace, so that each has the same events."""
    seconds = []
    with (contextlib.closing(ScriptedRelay(bench.generated_kernel())) as relay,
          subprocess.Popen([bench.build / "weft", "top", "--every", "1s", "-j", "1", relay.url],
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as viewer):
        for step in range(1, GENERATED_EVENTS // generate.PERIOD_EVENTS):
            relay.now_ns, rounds = generate.ORIGIN_NS + step * generate.PERIOD_NS, relay.rounds
            while relay.rounds <= rounds + 2:
                if viewer.poll() is not None:
                    raise Unavailable(f"the live session ended with status {viewer.returncode}")
                time.sleep(0.01)
            seconds.append(int(Path(f"/proc/{viewer.pid}/schedstat").read_text().split()[0]) / 1e9)
        relay.destroy()
    steps = [later - earlier for earlier, later in zip(seconds, seconds[1:])]
    bench.within(
        Measurement("live top --every 1s: CPU of a late step",
                    median(steps[-LIVE_STEPS_COMPARED:])),
        Measurement("of an early step", median(steps[:LIVE_STEPS_COMPARED])), SAME_TIME)


def run(bench: Bench) -> None:
    short = bench.generated_kernel()
    figures = measure_trace(bench, bench.trace)
    measure_series(bench, bench.trace, "1ms")
    measure_live_steps(bench)
    if bench.trace != short:
        print("\nOn the generated trace:")
        figures = measure_trace(bench, short)
    print("\nAt ten times its length:")
    with bench.tenfold_kernel() as long:
        measure_trace(bench, long, figures)
        measure_series(bench, long, "10ms")  # 1ms would pass the limit on periods
