"""The options that commands share, and the exit statuses."""

import csv
import io

import pytest

from support.kernel_trace import KernelTrace


def numbers(weft, *arguments, **options):
    return sorted(int(name[4:]) for name in weft.json("count", *arguments, **options)["names"])


@pytest.mark.parametrize("arguments, message", [
    ("", "no command given"),
    ("cuont T", "did you mean 'count'?"),
    ("T", "try 'weft report "),
    ("--format json count T", "a command must come before '--format'"),
    ("count", "no input given"),
    ("count T --fromat json", "did you mean '--format'?"),
    ("count T --s", "could be"),
    ("count T --format xml", "table|json|csv, not 'xml'"),
    ("print T --format csv", "text|jsonl"),
    ("count T --format", "--format needs a value"),
    ("count T --salvage=yes", "--salvage takes no value"),
    ("count T -j 0", "at least 1"),
    ("count T -j two", "a whole number, not 'two'"),
    ("count T --limit -1", "at least 0"),
    ("count T --limit 99999999999999999999", "at most"),
    ("count T --sort size", "the columns are event, events"),
    ("count T --sort events:up", "asc"),
    ("count T --begin soon", "soon"),
    ("count T --begin +2s --end +1s", "after its end"),
    ("count T --timerange +1s", "BEGIN,END"),
    ("count T --filter number==", "number=="),
    ("count T --filter number==1 --filter number==2", "join the two with &&"),
    ("count T --partial", "--partial needs -o FILE"),
    ("count T --part 3/2", "K/N"),
    ("version T", "takes no"),
])
def test_wrong_usage_exits_2_with_the_cause(weft, ticks, arguments, message):
    refused = weft(*(ticks if word == "T" else word for word in arguments.split()), status=2)
    assert message in refused.stderr and "--help" in refused.stderr and not refused.stdout


def test_missing_input_exits_1_with_its_name(weft, ticks, tmp_path):
    refused = weft("count", ticks, tmp_path / "absent", status=1)
    assert "absent" in refused.stderr and not refused.stdout


def test_salvage_exits_3_only_if_it_skipped_something(weft, ticks):
    weft("count", "--salvage", ticks)
    stream = ticks / "channel0_0"
    stream.write_bytes(stream.read_bytes()[:-3])

    assert "--salvage" in weft("count", ticks, status=1).stderr
    salvaged = weft.json("count", "--salvage", ticks, status=3)
    assert salvaged["events"] == 49 and "channel0_0" in salvaged["warnings"][0]


def test_options_go_before_or_after_the_inputs_in_any_spelling(weft, ticks):
    usual = weft("count", "--format", "csv", "-j", 1, ticks).stdout
    assert weft("count", ticks, "--format=CSV", "-j1", env={"POSIXLY_CORRECT": "1"}).stdout == usual
    ticks.rename(ticks.parent / "-j")
    assert weft("count", "--form", "csv", "--", "-j", cwd=ticks.parent).stdout == usual


@pytest.mark.parametrize("window, zone", [
    ("--begin +2s --end +4000ms", "UTC"),
    ("--begin +1.000000001s --end +4.999999999s", "UTC"),
    ("--begin 1700000002000000000ns --end 1700000004000000000ns", "UTC"),
    ("--begin 1700000002 --end 1700000004.5", "UTC"),
    ("--begin 22:13:22 --end 22:13:24", "UTC"),
    ("--begin 23:13:22 --end 2023-11-14T23:13:24", "CET-1"),
    ("--begin 22:13:22 --end 22:13:24 --clock-gmt", "CET-1"),
    ("--timerange [22:13:22,22:13:24]", "UTC"),
    ("--clock-offset 9 --clock-offset-ns 1000000000 --begin 22:13:32 --end 22:13:34", "UTC"),
])
def test_window_includes_both_ends(weft, ticks, window, zone):
    assert numbers(weft, ticks, *window.split(), env={"TZ": zone}) == [2, 3, 4]


def test_window_outside_the_trace_is_pointed_out(weft, ticks):
    answer = weft.json("count", ticks, "--end", "1699999000")
    assert answer["events"] == 0 and "outside the traces" in answer["warnings"][0]


def test_window_outside_the_trace_is_told_where_plus_counts_from(weft, ticks):
    warning, = weft.json("count", ticks, "--begin", "+1h", env={"TZ": "UTC"})["warnings"]
    assert warning.endswith("counts from their first event, at 2023-11-14T22:13:20.000000000")


def test_window_outside_the_trace_is_pointed_out_across_parts(weft, ticks, tmp_path):
    question = ["count", ticks, "--end", "1699999000"]
    for number in "12":
        weft(*question, "--part", f"{number}/2", "--partial", "-o", tmp_path / number)
    assert weft.json("merge", tmp_path / "1", tmp_path / "2") == weft.json(*question)
    weft(*question, "--partial", "-o", tmp_path / "of some hosts")
    assert weft.json("merge", tmp_path / "of some hosts")["warnings"] == []


@pytest.mark.parametrize("option, time, warning", [
    ("--begin", "21:13:30Z", "begins long before"), ("--begin", "2023-11-13", "begins long before"),
    ("--end", "23:13:30Z", "ends long after"), ("--timerange", "21:13:30Z,+60s", "begins long"),
    ("--begin", "22:10Z", None), ("--end", "+2h", None), ("--begin", "0", None)])
def test_time_that_seems_of_another_zone_is_pointed_out(weft, ticks, option, time, warning):
    answer = weft.json("count", ticks, option, time)
    assert answer["events"] == 50
    assert [warning in text for text in answer["warnings"]] == ([True] if warning else [])


def test_filter_and_window_both_hold(weft, ticks):
    assert numbers(weft, ticks, "--filter", "number < 12", "--begin", "+10s") == [10, 11]


def test_only_the_table_for_people_has_a_default_limit(weft, ticks):
    assert "and 10 more rows" in weft("count", ticks).stdout
    assert "more row" not in weft("count", ticks, "--limit", 0).stdout
    assert len(weft("count", ticks, "--format", "csv").stdout.splitlines()) == 51
    assert len(numbers(weft, ticks)) == 50


def test_limit_applies_after_sorting(weft, ticks):
    assert numbers(weft, ticks, "--sort", "event:desc", "--limit", 2) == [48, 49]


@pytest.mark.parametrize("command", "info stats top cpus syscalls sched irq io memory".split())
def test_json_and_csv_hold_the_same_sorted_rows(weft, cluster, command):
    rows = weft.rows(command, cluster)
    column = list(rows[0])[-1]
    order = "--sort", f"{column}:asc", "--limit", 2
    least = sorted(rows, key=lambda row: (row[column] is None, row[column]))[:2]

    assert weft.rows(command, cluster, *order) == least
    text = weft(command, cluster, *order, "--format", "csv").stdout
    assert list(csv.DictReader(io.StringIO(text))) == [
        {key: "" if value is None else str(value) for key, value in row.items()} for row in least]


def test_text_from_a_trace_stays_text(weft, tmp_path):
    trace = KernelTrace(tmp_path / "trace")
    trace.emit(0, 100, "sched_switch", next_comm=b'=A1,"\x1b[2J\n\xff', next_tid=7)
    trace.emit(0, 200, "sched_switch", prev_comm=b'=A1,"\x1b[2J\n\xff', prev_tid=7)
    folder = trace.finish()

    assert r'=A1,"\x1b[2J\x0a\xff' in weft("top", folder).stdout
    assert weft.rows("top", folder)[0]["thread"] == '=A1,"\x1b[2J\n\ufffd'
    row, = csv.DictReader(io.StringIO(weft("top", folder, "--format", "csv").stdout))
    assert row["thread"] == "'" + '=A1,"\x1b[2J\n\ufffd'


def test_names_in_an_error_cannot_drive_the_terminal(weft, tmp_path):
    assert r"\x1b[2J" in weft("count", tmp_path / "\x1b[2J", status=1).stderr


def test_warnings_go_to_standard_error_and_into_json(weft, tmp_path):
    trace = KernelTrace(tmp_path / "trace")
    trace.emit(0, 100, "sched_waking")
    trace.lose_events(0, 17, 200, 300)
    folder = trace.finish()

    warning, = weft.json("info", folder)["warnings"]
    as_csv = weft("info", folder, "--format", "csv")
    assert "17" in warning and as_csv.stderr == f"weft: warning: {warning}\n"
    assert len(as_csv.stdout.splitlines()) == 2


@pytest.mark.threaded
@pytest.mark.parametrize("command", ["count", "print", "stats", "report"])
def test_output_is_the_same_for_any_number_of_threads(weft, cluster, command):
    assert weft(command, cluster, "-j", 5).stdout == weft(command, cluster, "-j", 1).stdout


def test_saved_clocks_give_what_synchronising_does(weft, cluster, tmp_path):
    weft("sync", cluster, "-o", tmp_path / "clocks.json")
    synced = weft.rows("info", cluster, "--sync")
    assert weft.rows("info", cluster, "--clocks", tmp_path / "clocks.json") == synced
    assert weft.rows("info", cluster) != synced
