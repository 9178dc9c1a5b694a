"""The viewer in a Chromium that is already running, and the page that `-o` writes."""

import json
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from frame import TIME_CAP_SECONDS, Bench, Measurement, Unavailable

MEASURE = Path(__file__).resolve().parents[2] / "viewer/tests/measure.js"
ZOOM_TARGET_MS = 50
PAGE_TARGET_MB = 10


def drive_browser(bench: Bench, trace: Path, starts: int) -> dict[str, list[float]]:
    node, chromium = shutil.which("node"), shutil.which("chromium")
    if not node or not chromium:
        raise Unavailable("needs node and chromium")
    process = subprocess.run([node, MEASURE, chromium, bench.build / "weft", trace, str(starts)],
                             capture_output=True, text=True, timeout=TIME_CAP_SECONDS)
    if process.returncode != 0:
        raise Unavailable(process.stderr.strip()[-300:])
    seconds: dict[str, list[float]] = json.loads(process.stdout)
    return seconds


def time_page(bench: Bench, trace: Path, top: Measurement, name: str, starts: int) -> None:
    seconds = drive_browser(bench, trace, starts)
    bench.within(Measurement(f"{name}, to the first picture", min(seconds["firstPictures"])), top,
                 at_most=2)
    bench.within(Measurement("  with the index of that run", min(seconds["indexedPictures"])), top,
                 at_most=0.5)
    steps_ms = [1000 * step for step in seconds["zoomSteps"]]
    for which, figure in ("median", statistics.median(steps_ms)), ("slowest", max(steps_ms)):
        bench.note(f"  a zoom step: the {which} of {len(steps_ms)}", f"{figure:.0f} ms",
                   bench.verdict(f"<= {ZOOM_TARGET_MS} ms", figure <= ZOOM_TARGET_MS))


def run(bench: Bench) -> None:
    top = bench.weft("top", bench.trace)
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        page = Path(folder) / "page.html"
        bench.within(replace(bench.weft("view", bench.trace, "-o", page), name="view -o"), top)
        megabytes = page.stat().st_size / 1e6
    bench.note("  its size", f"{megabytes:.1f} MB",
               bench.verdict(f"< {PAGE_TARGET_MB} MB", megabytes < PAGE_TARGET_MB))

    time_page(bench, bench.trace, top, "view", starts=5)
    with bench.tenfold_kernel() as tenfold:
        time_page(bench, tenfold, bench.weft("top", tenfold), "view at ten times", starts=2)
