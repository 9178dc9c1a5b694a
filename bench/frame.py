"""What a file in cases/ is given to measure with: its `run(bench)` adds rows to one table."""

import json
import os
import resource
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import generate
from support import shared

PEER_MEMORY_BYTES = 4_000_000 * 1024
TIME_CAP_SECONDS = 300
TURN_SECONDS = 1
LEAST_TURNS = 7
GENERATED_EVENTS = 32 * generate.PERIOD_EVENTS
ROW = "{:<46} {:>10} {:>8}  {:<28} {:>10} {:>8}  {}"


class Unavailable(Exception):
    """A program is missing, failed or ran out of time."""


@dataclass(frozen=True)
class Job:
    name: str
    command: Sequence[object]
    cache: Path | None = None  # where indexes last; else each run starts without any
    cold_files: Sequence[Path] = ()  # dropped from the page cache before each run


@dataclass(frozen=True)
class Measurement:
    name: str
    seconds: float
    cpu_seconds: float = 0
    peak_bytes: int = 0


def _cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (PEER_MEMORY_BYTES, PEER_MEMORY_BYTES))


def _wait(process: "subprocess.Popen[bytes]", interlude: Callable[[], None] | None) -> float:
    """Returns for how long it ran. It is stopped for `interlude` after each turn."""
    seconds = 0.0
    while seconds < TIME_CAP_SECONDS:
        began = time.perf_counter()
        descriptor = os.pidfd_open(process.pid)
        has_ended = select.select([descriptor], [], [], TURN_SECONDS)[0]
        os.close(descriptor)
        seconds += time.perf_counter() - began
        if has_ended:
            process.wait()
            break
        if interlude:
            os.killpg(process.pid, signal.SIGSTOP)
            interlude()
            os.killpg(process.pid, signal.SIGCONT)
    return seconds


def _run_once(job: Job, capped: bool, env: dict[str, str],
              interlude: Callable[[], None] | None = None) -> Measurement:
    for path in job.cold_files:
        with path.open("rb") as file:
            os.fdatasync(file)  # Dirty pages would stay.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    # A child of this process would count the interpreter's memory as its own; a child of time's
    # does not.
    with (tempfile.NamedTemporaryFile("r") as usage, tempfile.TemporaryFile() as errors,
          tempfile.TemporaryDirectory() as empty_cache):
        env = {"XDG_CACHE_HOME": str(job.cache or empty_cache), **env}
        began = time.perf_counter()
        process = subprocess.Popen(
            ["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, *map(str, job.command)],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors,
            env={**os.environ, **env}, start_new_session=True,
            preexec_fn=_cap_memory if capped else None)
        try:
            seconds = time.perf_counter() - began + _wait(process, interlude)
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        if (status := process.wait()) != 0:
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip()[-300:]
            raise Unavailable(
                f"{job.name} ended with status {status} after {seconds:.0f} s: {cause}")
        user, system, peak_kib = usage.read().split()
    return Measurement(job.name, seconds, float(user) + float(system), int(peak_kib) * 1024)


def _mean(runs: list[Measurement]) -> Measurement:
    return Measurement(runs[0].name, fmean(run.seconds for run in runs),
                       fmean(run.cpu_seconds for run in runs), max(run.peak_bytes for run in runs))


def _duration(seconds: float) -> str:
    for unit, scale in ("s", 1), ("ms", 1e3), ("us", 1e6):
        if seconds * scale >= 1:
            return f"{seconds * scale:.4g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


class Bench:
    def __init__(self, build: Path, trace: Path | None) -> None:
        self.build = build
        self.folder = build / "bench"
        self.missed = 0
        self._given_trace = trace
        self._peers: dict[tuple[str, ...], Measurement] = {}
        self.folder.mkdir(exist_ok=True)
        # No folder can be made there, so what a case starts by itself keeps no index.
        os.environ["XDG_CACHE_HOME"] = os.devnull

    @cached_property
    def trace(self) -> Path:
        """The kernel trace that the headline figures are about."""
        if self._given_trace:
            return self._given_trace
        if shared.FOLDER.is_dir():
            return shared.unpack("bench-kernel")
        return self.generated_kernel()

    def generated_kernel(self) -> Path:
        return self.generated("kernel", lambda path: generate.kernel(path, GENERATED_EVENTS))

    @contextmanager
    def tenfold_kernel(self) -> Iterator[Path]:
        """Ten times as long as the generated one, and too large to keep."""
        needed_bytes = 11 * sum(path.stat().st_size for path in self.generated_kernel().iterdir())
        if shutil.disk_usage(self.folder).free < needed_bytes:
            raise Unavailable(f"needs {needed_bytes >> 20} MiB in {self.folder}")
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            yield generate.kernel(Path(folder), 10 * GENERATED_EVENTS)

    def generated(self, name: str, write: Callable[[Path], object]) -> Path:
        """A file or folder that `write` makes on first use, and later runs find again."""
        path, staging = self.folder / name, self.folder / "staging"
        if not path.exists():
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            write(staging / name)
            (staging / name).rename(path)
        return path

    def output(self, *arguments: object) -> str:
        """What weft prints, untimed."""
        process = subprocess.run([self.build / "weft", *map(str, arguments)], capture_output=True,
                                 text=True)
        if process.returncode != 0:
            raise Unavailable(process.stderr.strip())
        return process.stdout

    def json(self, *arguments: object) -> Any:
        return json.loads(self.output(*arguments, "--format", "json"))

    def measure(self, name: str, *command: object, capped: bool = False,
                env: dict[str, str] | None = None, cache: Path | None = None) -> Measurement:
        """The median of the runs that start within 6 s, at most 15. Output is thrown away."""
        runs: list[Measurement] = []
        while len(runs) < 15 and sum(run.seconds for run in runs) < 6:
            runs.append(_run_once(Job(name, command, cache), capped, env or {}))
        return sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]

    def job(self, *arguments: object, cache: Path | None = None) -> Job:
        """A run of weft, named after the arguments that are not paths."""
        name = " ".join(str(argument) for argument in arguments if not isinstance(argument, Path))
        return Job(name, [self.build / "weft", *arguments], cache)

    def weft(self, *arguments: object, cache: Path | None = None) -> Measurement:
        job = self.job(*arguments)
        return self.measure(job.name, *job.command, cache=cache)

    @staticmethod
    def in_turns(*jobs: Job, peer: Job | None = None) -> list[Measurement]:
        """The mean of each job, and last the peer's one run, which is stopped for each of their
        turns. So all meet the same moods of a shared machine."""
        runs: list[list[Measurement]] = []

        def take_turn() -> None:
            runs.append([_run_once(job, False, {}) for job in jobs])

        take_turn()
        runs.clear()  # That one only warmed the caches.
        peer_runs = [_run_once(peer, True, {}, take_turn)] if peer else []
        while len(runs) < LEAST_TURNS:
            take_turn()
        return [_mean(list(column)) for column in zip(*runs)] + peer_runs

    def peer(self, name: str, *command: object) -> Measurement:
        """Runs under a memory cap, and is measured only once however many cases ask."""
        key = tuple(map(str, command))
        if key not in self._peers:
            self._peers[key] = self.measure(name, *command, capped=True)
        return self._peers[key]

    def dummy_job(self, trace: Path | None = None) -> Job:
        return Job("babeltrace2 -o dummy", ["babeltrace2", "-o", "dummy", trace or self.trace])

    def babeltrace2_dummy(self, trace: Path | None = None) -> Measurement:
        job = self.dummy_job(trace)
        return self.peer(job.name, *job.command)

    def faster(self, ours: Measurement, peer: Measurement, at_least: float | None = None,
               name: str = "") -> None:
        """A row that says how many times faster `ours` is."""
        ratio = peer.seconds / ours.seconds
        target = self.verdict(f">= {at_least:g}x", ratio >= at_least) if at_least else ""
        self._compare(name, ours, peer, ratio, target)

    def within(self, ours: Measurement, base: Measurement, at_most: float | None = None,
               name: str = "") -> None:
        """A row that says how many times as long `ours` takes."""
        ratio = ours.seconds / base.seconds
        target = self.verdict(f"<= {at_most:g}x", ratio <= at_most) if at_most else ""
        self._compare(name, ours, base, ratio, target or "as long")

    def note(self, name: str, figure: str, remark: str = "") -> None:
        """A row for a figure that has no peer."""
        print(f"{name:<46} {figure:>10} {'':>8}  {remark}".rstrip(), flush=True)

    def verdict(self, target: str, met: bool) -> str:
        self.missed += not met
        return f"{target} {'met' if met else 'MISSED'}"

    @staticmethod
    def _compare(name: str, ours: Measurement, peer: Measurement, ratio: float,
                 target: str) -> None:
        memory = f"{ours.peak_bytes / 2**20:.0f} MiB" if ours.peak_bytes else ""
        print(ROW.format(name or ours.name, _duration(ours.seconds), memory, peer.name,
                         _duration(peer.seconds), f"{ratio:.{2 if ratio < 10 else 1}f}x",
                         target).rstrip(), flush=True)
