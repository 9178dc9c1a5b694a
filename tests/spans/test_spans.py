import json
import random
from itertools import compress

import pytest

from support.kernel_trace import KernelTrace

PAIR = ["--begin-event", "job_begin", "--end-event", "job_end"]
BY_ID = [*PAIR, "--key", "id"]


@pytest.fixture
def trace(tmp_path):
    """Of user space, so that threads are known from the context alone."""
    made = KernelTrace(tmp_path / "trace", context="vpid:s32 vtid:s32 procname:comm",
                       environment={"domain": "ust", "tracer_name": "lttng-ust"})
    for name in "job_begin", "step_begin", "step_end":
        made.declare(name, "id:u32 kind:string")
    made.declare("job_end", "id:s64 job:u8 status:s32")
    return made


def emit(trace, *events):
    """Each is a time, a name and an id, then perhaps other fields."""
    for time_ns, name, number, *rest in events:
        trace.emit(0, time_ns, name, id=number,
                   **{"vpid": 7, "vtid": 7, "procname": "shop", **(rest[0] if rest else {})})
    return trace


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def occurrences(weft, trace, *options):
    return sorted(pick(weft.rows("spans", *options, "--worst", 9999, trace.finish()),
                       "begin_ns", "end_ns"))


def test_overlapping_spans_are_paired_by_key(weft, trace):
    emit(trace, (10, "job_begin", 1), (20, "job_begin", 2), (50, "job_end", 1), (120, "job_end", 2))
    assert pick(weft.rows("spans", *BY_ID, trace.finish()), "span", "count", "total_ns", "min_ns",
                "mean_ns", "p50_ns", "p99_ns", "max_ns") == [
        ("job_begin", 2, 140, 40, 70, 40, 100, 100)]


def test_without_a_key_spans_nest_within_their_thread(weft, trace):
    other = {"vtid": 8}
    emit(trace, (10, "job_begin", 0), (20, "job_begin", 0), (25, "job_begin", 0, other),
         (30, "job_end", 0), (40, "job_end", 0), (45, "job_end", 0, other))
    assert occurrences(weft, trace, *PAIR) == [(10, 40), (20, 30), (25, 45)]
    assert pick(weft.rows("spans", *PAIR, "--by", "thread", trace.folder), "tid", "thread",
                "total_ns") == [(7, "shop", 40), (8, "shop", 20)]


def test_pairing_without_a_thread_is_owned_up_to(weft, tmp_path):
    trace = KernelTrace(tmp_path, environment={"domain": "ust"})
    for time_ns, name in (10, "job_begin"), (30, "job_end"):
        trace.declare(name, "id:u8")
        trace.emit(0, time_ns, name)
    assert occurrences(weft, trace, *PAIR) == [(10, 30)]
    assert "thread is unknown" in weft("spans", *PAIR, tmp_path).stderr
    assert weft("spans", *BY_ID, tmp_path).stderr == ""


def test_unmatched_events_are_counted(weft, trace):
    emit(trace, (10, "job_end", 1), (20, "job_begin", 2), (30, "job_begin", 3), (40, "job_end", 4),
         (50, "job_end", 5))
    answer = weft.json("spans", *BY_ID, trace.finish())
    assert pick(answer["rows"], "count", "max_ns", "unmatched_begins", "unmatched_ends") == [
        (0, None, 2, 3)]
    assert any("without an end: 2" in warning for warning in answer["warnings"])


def test_the_end_may_name_its_key_differently(weft, trace):
    emit(trace, (10, "job_begin", 1), (20, "job_begin", 2), (30, "job_end", 2, {"job": 1}))
    assert occurrences(weft, trace, *BY_ID, "--end-key", "job") == [(10, 30)]


def test_wildcards_name_the_span(weft, trace):
    emit(trace, (10, "job_begin", 1), (20, "step_begin", 1), (30, "job_end", 1),
         (70, "step_end", 1))
    rows = weft.rows("spans", "--begin-event", "*_begin", "--end-event", "*_end", trace.finish())
    assert pick(rows, "span", "total_ns") == [("step", 50), ("job", 20)]


def test_one_event_ends_a_period_and_begins_the_next(weft, trace):
    emit(trace, (10, "job_begin", 1), (25, "job_begin", 2), (45, "job_begin", 3))
    assert occurrences(weft, trace, "--begin-event", "job_begin", "--end-event", "job_begin") == [
        (10, 25), (25, 45)]


def test_rows_are_grouped_by_a_field_of_the_begin(weft, trace):
    emit(trace, (10, "job_begin", 1, {"kind": "get"}), (20, "job_begin", 2, {"kind": "put"}),
         (30, "job_end", 1), (70, "job_end", 2))
    assert pick(weft.rows("spans", *BY_ID, "--by", "kind", trace.finish()), "kind",
                "total_ns") == [("put", 50), ("get", 20)]
    assert pick(weft.rows("spans", *BY_ID, "--by", "id", trace.folder), "id") == [(2,), (1,)]


def test_people_see_a_hexadecimal_field_as_such_even_from_a_merge(weft, tmp_path):
    trace = KernelTrace(tmp_path / "calls")
    trace.declare("enter", tsdl="x64 addr;")
    trace.declare("leave", tsdl="x64 addr;")
    for time_ns, name, address in [(10, "enter", 0x401000), (90, "leave", 0x401000),
                                   (100, "enter", 2**64 - 16), (110, "leave", 2**64 - 16)]:
        trace.emit_bytes(0, time_ns, name, address.to_bytes(8, "little"))
    question = ["spans", "--begin-event", "enter", "--end-event", "leave", "--key", "addr", "--by",
                "addr", trace.finish()]
    text = weft(*question).stdout
    assert [line.split()[0] for line in text.splitlines()[1:3]] == ["0x401000",
                                                                    "0xfffffffffffffff0"]
    assert pick(weft.rows(*question), "addr") == [(0x401000,), (2**64 - 16,)]
    weft(*question, "--partial", "-o", tmp_path / "part")
    assert weft("merge", tmp_path / "part").stdout == text


@pytest.mark.parametrize("expression, kept", [("kind == 'get'", [(10, 30)]),
                                              ("status < 0", [(20, 70)])])
def test_a_filter_keeps_a_span_by_either_event(weft, trace, expression, kept):
    emit(trace, (10, "job_begin", 1, {"kind": "get"}), (20, "job_begin", 2), (30, "job_end", 1),
         (70, "job_end", 2, {"status": -1}))
    assert occurrences(weft, trace, *BY_ID, "--filter", expression) == kept


def test_nothing_is_paired_across_lost_events(weft, trace):
    emit(trace, (10, "job_begin", 1), (20, "job_end", 1), (30, "job_begin", 1))
    trace.lose_events(0, 2, 40, 50)
    emit(trace, (60, "job_end", 1), (70, "job_begin", 1), (75, "job_end", 1))
    assert occurrences(weft, trace, *BY_ID) == [(10, 20), (70, 75)]
    assert "events were lost between them: 1" in weft("spans", *BY_ID, trace.folder).stderr


def test_time_that_goes_back_gives_no_duration(weft, trace):
    emit(trace, (100, "job_begin", 1), (50, "job_end", 1), (60, "job_begin", 2),
         (200, "job_end", 2))
    assert occurrences(weft, trace, *BY_ID) == [(60, 200)]


def test_seeded_spans_match_a_model_and_windows_add_up(weft, trace):
    choose = random.Random(1)
    open_spans, expected, unmatched_ends = {}, [], 0
    for time_ns in range(10, 20_000, 10):
        number, begins = choose.randrange(30), choose.random() < 0.5
        trace.emit(choose.randrange(3), time_ns, "job_begin" if begins else "job_end", id=number)
        if begins:
            open_spans.setdefault(number, []).append(time_ns)
        elif open_spans.get(number):
            expected.append((open_spans[number].pop(), time_ns))
        else:
            unmatched_ends += 1
    assert occurrences(weft, trace, *BY_ID) == sorted(expected)

    def totals(*options):
        return pick(weft.rows("spans", *BY_ID, *options, trace.folder), "count", "total_ns",
                    "unmatched_begins", "unmatched_ends")

    whole = [len(expected), sum(end - begin for begin, end in expected),
             sum(map(len, open_spans.values())), unmatched_ends]
    for parts in totals(), totals("--end", "9999ns") + totals("--begin", "10000ns"), totals(
            "--every", "3us"):
        assert [sum(value or 0 for value in column) for column in zip(*parts)] == whole
    histogram = weft.rows("spans", *BY_ID, "--histogram", trace.folder)
    assert sum(row["count"] for row in histogram) == len(expected)


@pytest.mark.parametrize("options, message", [
    (["--begin-event", "job_begin"], "go together"),
    (["--begin-event", "job_start", "--end-event", "job_end"], "no event is named 'job_start'"),
    ([*PAIR, "--key", "di"], "nearest: id"),
    ([*PAIR, "--key", "kind"], "job_end has no number or text named 'kind'"),
    ([*BY_ID, "--end-key", "id,job"], "as many fields"),
    (["--by", "id,knd"], "nearest: kind"),
])
def test_mistakes_are_explained(weft, trace, options, message):
    folder = emit(trace, (10, "job_begin", 1)).finish()
    assert message in weft("spans", *options, folder, status=2).stderr


def test_the_lab_recording_has_200_of_each(weft, unpacked):
    rows = weft.rows("spans", "--begin-event", "shop:*_begin", "--end-event", "shop:*_end",
                     unpacked("kernel-ust"))
    assert pick(rows, "span", "count", "unmatched_begins", "unmatched_ends") == [
        ("request", 200, 0, 0), ("step", 200, 0, 0)]


@pytest.mark.parametrize("options, lacking",
                         [([], ["self_ns"]), (["--worst", 1], ["key", "self_ns"])])
def test_a_result_stored_without_keys_and_own_times_still_opens(weft, trace, tmp_path, options,
                                                                lacking):
    question = ["spans", *PAIR, *options,
                emit(trace, (10, "job_begin", 1), (30, "job_end", 1)).finish()]
    weft(*question, "--partial", "-o", tmp_path / "part")
    head, *lines = map(json.loads, (tmp_path / "part").read_text().splitlines())
    kept = [{**head, "tallies": head["tallies"] - 1}]
    for line in lines:
        if isinstance(line, dict):
            name, keeps = line["name"], [column[0] not in lacking for column in line["columns"]]
            line = {**line, "columns": list(compress(line["columns"], keeps))}
        if name != "spans/hexadecimal":
            kept.append(line if isinstance(line, dict) else list(compress(line, keeps)))
    (tmp_path / "part").write_text("".join(json.dumps(line) + "\n" for line in kept))
    assert weft.rows("merge", tmp_path / "part") == [
        {key: value for key, value in row.items() if key not in lacking}
        for row in weft.rows(*question)]
