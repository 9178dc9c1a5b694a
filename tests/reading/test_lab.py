"""Real LTTng recordings: their counts and losses, and their text beside babeltrace2's."""

import itertools
import os
import re
import resource
import subprocess

import pytest

EVENTS = {
    "pair": 162_536, "chain5": 116_105, "mesh6": 136_765, "islands": 95_031, "lossy": 121_725,
    "ipv6": 66_791, "oneway-ring": 92_448, "three-vms": 135_772, "workload-known": 18_314,
    "kernel-ust": 23_000, "lost-events": 41_206, "lost-packets": 36_032,
    "snapshot-overwrite": 12_704, "rotation": 47_398, "tracefile-rotation": 36_985,
}


@pytest.fixture(scope="module")
def babeltrace2(program):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    def run(*arguments, **environment):
        return subprocess.run([program("babeltrace2"), *arguments], capture_output=True, text=True,
                              check=True, timeout=120, preexec_fn=cap_memory,
                              env={**os.environ, "TZ": "UTC", **environment}).stdout
    return run


def is_same(line, expected):
    """For an empty string babeltrace2 2.0 prints what the field held in an earlier event."""
    return line == expected or bool(
        re.fullmatch(re.escape(line).replace('""', '"[^"]*"'), expected))


def first_difference(text, expected):
    pairs = itertools.zip_longest(text.splitlines(), expected.splitlines(), fillvalue="")
    return next((pair for pair in pairs if not is_same(*pair)), None)


@pytest.mark.parametrize("name", EVENTS)
def test_count(weft, unpacked, name):
    counted = weft.json("count", unpacked(name))
    assert counted["events"] == EVENTS[name]
    assert sum(counted["names"].values()) == EVENTS[name]
    assert sum(trace["events"] for trace in counted["traces"]) == EVENTS[name]


@pytest.mark.parametrize("name, column, lost, gaps", [
    ("lost-events", "discarded_events", 32_031, 6),
    ("lost-packets", "lost_packets", 21, 5),
    ("rotation", "lost_packets", 0, 0),
    ("tracefile-rotation", "lost_packets", 0, 0),
])
def test_losses_have_their_times(weft, unpacked, name, column, lost, gaps):
    info = weft.json("info", unpacked(name))
    assert sum(row[column] for row in info["rows"]) == lost
    timed = [text for text in info["warnings"] if re.search(r"between [\d.]+ and [\d.]+$", text)]
    # In overwrite mode, one stream has also lost its first packets.
    starts = [warning for warning in info["warnings"] if "start of 1 stream is missing" in warning]
    assert len(starts) == (name == "lost-packets")
    assert len(timed) == len(info["warnings"]) - len(starts) == gaps


@pytest.mark.parametrize("name", ["kernel-ust", "lost-events", "snapshot-overwrite", "rotation",
                                  "tracefile-rotation"])
def test_text(weft, babeltrace2, unpacked, name):
    path = unpacked(name)
    assert first_difference(weft("print", path).stdout,
                            babeltrace2("--clock-force-correlate", path)) is None


@pytest.mark.parametrize("flags", [
    "--clock-seconds", "--clock-gmt", "--clock-date", "--clock-date --clock-gmt", "--clock-cycles",
    "--clock-cycles --no-delta", "--clock-offset=-3", "--clock-offset-ns=999999999", "--no-delta",
    "--names=none", "--names=all", "--names=scope,payload", "--names=header --no-delta",
    "--fields=all", "--fields=loglevel", "--fields=trace:domain,trace:vpid",
    "--fields=all --names=all",
])
def test_flags(weft, babeltrace2, unpacked, flags):
    arguments = [*flags.split(), unpacked("kernel-ust") / "ust"]
    zone = "EST5EDT"
    assert first_difference(weft("print", *arguments, env={"TZ": zone}).stdout,
                            babeltrace2(*arguments, TZ=zone)) is None


@pytest.mark.parametrize("flags", ["", "--fields=all --names=all"])
def test_colour(weft, babeltrace2, unpacked, flags):
    def merge_bold(text):
        """babeltrace2 2.1 says bold twice where 2.0 says it once."""
        return text.replace("\x1b[1m\x1b[1m", "\x1b[1m")

    arguments = ["--color=always", *flags.split(), unpacked("kernel-ust") / "ust"]
    expected = babeltrace2(*arguments, BABELTRACE_TERM_COLOR="ALWAYS")
    expected = expected.removesuffix("\x1b[0m")  # its command says so once more as it exits
    assert first_difference(merge_bold(weft("print", *arguments).stdout),
                            merge_bold(expected)) is None


@pytest.mark.threaded
@pytest.mark.parametrize("form", ["text", "jsonl"])
def test_threads_change_nothing(weft, unpacked, form):
    texts = {weft("print", "--format", form, "-j", threads, unpacked("rotation")).stdout
             for threads in (1, 2, 7)}
    assert len(texts) == 1


@pytest.mark.parametrize("name", ["tracefile-rotation", "lost-packets", "kernel-ust"])
def test_a_window_is_that_part_of_the_whole(weft, unpacked, name):
    flags = ["print", "--clock-seconds", "--no-delta", unpacked(name)]
    lines = weft(*flags).stdout.splitlines()
    times = [line[1:line.index("]")] for line in lines]
    for first, last in (0, 10), (len(lines) // 3, len(lines) // 2), (-10, -1):
        begin, end = times[first], times[last]
        expected = [line for line, time in zip(lines, times) if begin <= time <= end]
        assert weft(*flags, "--begin", begin, "--end", end).stdout.splitlines() == expected
