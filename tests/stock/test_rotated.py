"""The files of `perf record --switch-output`."""

import json
import tarfile

import pytest

from support.perf_data import BACKWARD, PerfData

MS = 1_000_000
ROTATING = "perf", "record", "-a", "--switch-output=1s"


def begin(command=ROTATING, first_id=10, hostname="box", flags=()):
    data = PerfData()
    data.command, data.first_id, data.hostname = command, first_id, hostname
    data.declare("sched:sched_switch", flags=flags).comm(7, 7, "t7")
    return data


def add_second(data, second):
    """On CPU 0, 7 runs for 30 ms of each 40, and across the borders. CPU 1 is saved 15 ms later."""
    for start in range(1000 * second, 1000 * second + 1000, 40):
        for cpu, tid in (0, 7), (1, 8):
            data.switch((start + 45 * cpu) * MS, cpu, tid, 0)
            data.switch((start + 45 * cpu + 10) * MS, cpu, 0, tid, state=0)
    return data


def rotate(folder, seconds, first_name=0, **options):
    return [add_second(begin(**options), second).write(
        folder / f"perf.data.20260101120{first_name + index:03}00")
        for index, second in enumerate(seconds)]


def hosts(weft, *inputs):
    return [row["host"] for row in weft.rows("info", *inputs)]


@pytest.mark.parametrize("question", ["print --format jsonl", "top", "cpus", "sched", "count"])
def test_they_read_as_one_file_would(weft, tmp_path, question):
    whole = begin()
    for second in 1, 2, 3:
        add_second(whole, second)
    expected = weft(*question.split(), whole.write(tmp_path / "whole"))
    files = rotate(tmp_path / "run", [1, 2, 3])
    with tarfile.open(tmp_path / "run.tar", "w") as archive:
        archive.add(tmp_path / "run", "run")
    for inputs in [tmp_path / "run"], files[::-1], [tmp_path / "run.tar"]:
        answer = weft(*question.split(), *inputs)
        assert (answer.stdout, answer.stderr) == (expected.stdout, expected.stderr)


def test_a_run_across_a_border_counts_and_a_file_given_twice_does_not(weft, tmp_path):
    files = rotate(tmp_path, [1, 2])
    (tmp_path / "again").write_bytes(files[1].read_bytes())
    begin().write(tmp_path / "perf.data.2026010112000050")
    assert {row["tid"]: row["cpu_ns"] for row in weft.rows("top", *files)}[7] == 49 * 30 * MS
    assert weft.json("count", *sorted(tmp_path.iterdir(), reverse=True))["names"] == {
        "sched:sched_switch": 200, "perf_comm": 1}


@pytest.mark.parametrize("seconds, flags, gap_ms", [([1, 3], (), 1030), ([1, 2], (BACKWARD,), 30)])
def test_time_of_a_missing_file_or_between_snapshots_is_unknown(weft, tmp_path, seconds, flags,
                                                                gap_ms):
    rotate(tmp_path / "run", seconds, flags=flags)
    assert ("a file may be missing" in weft("count", tmp_path / "run").stderr) == (not flags)
    weft("convert", "--to", "ctf", tmp_path / "run", "-o", tmp_path / "copy")
    for source in tmp_path / "run", tmp_path / "copy":
        assert [(row["busy_ns"], row["unknown_ns"]) for row in weft.rows("cpus", source)] == [
            (48 * 30 * MS, (gap_ms + 45) * MS)] * 2


@pytest.mark.parametrize("folder, seconds, options", [
    ("a", [3, 4], {"first_id": 20}), ("a", [3, 4], {"hostname": "other"}),
    ("a", [3, 4], {"command": (*ROTATING, "-g")}), ("a", [1, 2, 3], {}), ("b", [5, 6], {})],
    ids=["next run", "other name", "other command", "next boot", "clone"])
def test_other_recordings_stay_apart(weft, tmp_path, folder, seconds, options):
    rotate(tmp_path / "a", [1, 2])
    for path, second in zip(rotate(tmp_path / folder, seconds, 10, **options), seconds):
        data = add_second(begin(**options), second)
        data.comm(9, 9, "no copy")
        data.write(path)
    assert len(hosts(weft, tmp_path)) == 2


def test_files_that_were_not_rotated_stay_apart(weft, tmp_path):
    rotate(tmp_path, [1, 2], command=("perf", "record", "--switch-events"))
    assert hosts(weft, tmp_path) == ["box", "box-2"]


def test_a_binary_has_the_id_that_any_file_gives(weft, tmp_path):
    first, second = (add_second(begin(), second) for second in (1, 2))
    first.mmap(7, 0x1000, 0x1000, 0, "/bin/app")
    second.build_ids["/bin/app"] = b"\xab" * 20
    files = first.write(tmp_path / "perf.data.1"), second.write(tmp_path / "perf.data.2")
    events = map(json.loads, weft("print", "--format", "jsonl", *files).stdout.splitlines())
    assert [event["fields"]["build_id"] for event in events if event["event"] == "perf_mmap"] == [
        "ab" * 20]


def test_damage_at_the_end_of_a_file_lasts_until_the_next(weft, tmp_path):
    files = rotate(tmp_path, [1, 2, 3])
    data = add_second(begin(), 2)
    data.records.append(bytes(64))
    data.write(files[1])
    assert files[1].name in weft("count", tmp_path, status=1).stderr
    rows = weft.rows("cpus", "--salvage", tmp_path, status=3)
    assert [round(row["unknown_ns"] / MS) for row in rows] == [30 + 45] * 2
