"""`flame`, symbols included, beside `perf script` on the same file."""

import random
import shutil
import subprocess
from pathlib import Path

from frame import Bench, Unavailable
from support import shared
from support.perf_data import CALLCHAIN, USUAL, PerfData

SAMPLES = 200_000
STACKS = 5_000
KERNEL_SYMBOLS = 100_000
KERNEL_MARK, USER_MARK = 2**64 - 128, 2**64 - 512
TEXT, BASE = 0xffffffff81000000, 0x555500000000


def write_profile(folder: Path, binary: Path) -> None:
    """Stacks of 16 of weft's own functions and 8 of a kernel's, which share their roots."""
    (folder / "root/bin").mkdir(parents=True)
    shutil.copy(binary, folder / "root/bin/app")
    (folder / "kallsyms").write_text("".join(
        f"{TEXT + 128 * index:x} T {f'function_{index}' if index else '_text'}\n"
        for index in range(KERNEL_SYMBOLS)))
    listing = subprocess.run(["nm", "--defined-only", binary], check=True, capture_output=True,
                             text=True).stdout
    functions = [BASE + int(line.split()[0], 16) + 1 for line in listing.splitlines()
                 if " t " in line.lower()]
    chance = random.Random(1)
    paths = [chance.choices(functions, k=16)]
    while len(paths) < STACKS:
        kept = chance.randrange(16)
        paths.append(chance.choices(functions, k=16 - kept) + chance.choice(paths)[16 - kept:])
    calls = [[TEXT + 128 * chance.randrange(KERNEL_SYMBOLS - 1) + 8 for _ in range(8)]
             for _ in range(200)]
    chains = [[KERNEL_MARK, *chance.choice(calls), USER_MARK, *path] for path in paths]
    data = PerfData().declare("cpu-clock", USUAL | CALLCHAIN, period=1_000_000)
    data.mmap(-1, TEXT, 128 * KERNEL_SYMBOLS, TEXT, "[kernel.kallsyms]_text")
    data.comm(10, 10, "app")
    data.mmap(10, BASE, binary.stat().st_size, 0, "/bin/app")
    for index in range(SAMPLES):
        chain = chance.choice(chains)
        data.sample("cpu-clock", 250_000 * (index + 1), index // 100 % 4, 10, period=1_000_000,
                    chain=chain, ip=chain[1], misc=1)
    data.write(folder / "perf.data")


def compare(bench: Bench, name: str, folder: Path) -> None:
    theirs = bench.peer("perf script", "perf", "script", "-f", "-i", folder / "perf.data",
                        "--symfs", folder / "root", "--kallsyms", folder / "kallsyms")
    ours = bench.weft("flame", "-j", 1, "--format", "folded", folder)
    bench.faster(ours, theirs, at_least=10, name=name)


def run(bench: Bench) -> None:
    if not all(map(shutil.which, ("perf", "nm"))):
        raise Unavailable("needs perf and nm")
    compare(bench, f"flame, {SAMPLES:,} samples of 24 frames",
            bench.generated("profile", lambda path: write_profile(path, bench.build / "weft")))
    if shared.FOLDER.is_dir():
        compare(bench, "flame, a server's recording of 11 MB", shared.unpack("explain-perf"))
