"""The Parquet export, as DuckDB reads it."""

import json
import random
import re
import struct
from collections import Counter

import pytest

from kernel.simulation import Simulation
from support.command import PROJECT
from support.ctf2 import array, structure, unsigned, write_event, write_every_kind
from support.kernel_trace import KernelTrace

EVENTS = "read_parquet('*.parquet', union_by_name = true)"
OWN_COLUMNS = ["time_ns", "host", "cpu", "event", "state_pid", "state_tid", "state_thread",
               "state_mode", "state_submode"]
FIELDS = f"* EXCLUDE ({', '.join(OWN_COLUMNS)})"
ORIGIN_NS = 1_700_000_000 * 10**9


@pytest.fixture
def export(weft, tmp_path):
    def run(*arguments, name="tables"):
        weft("convert", "--to", "parquet", "-o", tmp_path / name, *arguments)
        return tmp_path / name
    return run


def types_of(sql, folder, table):
    return {row["column_name"]: row["column_type"]
            for row in sql(folder, f"FROM (DESCRIBE FROM '{table}.parquet')")}


def totals(rows, keys, figure):
    found = Counter()
    for row in rows:
        found[tuple(row[key] for key in keys)] += row[figure] or 0
    return +found


def check_sql_equals_stats(weft, sql, folder, *arguments):
    keys = ["host", "cpu", "tid", "thread", "mode", "submode"]
    stats = ["stats", *arguments, "--by"]
    counted = weft.rows(*stats, "host,cpu,thread,mode,submode,event")
    assert counted
    assert totals(counted, keys + ["event"], "events") == totals(sql(folder, f"""
        SELECT host, cpu, state_tid AS tid, state_thread AS thread, state_mode AS mode,
               state_submode AS submode, event, count(*) AS n
        FROM {EVENTS} GROUP BY ALL"""), keys + ["event"], "n")

    timed = weft.rows(*stats, "host,cpu,thread,mode,submode")
    for figure, table in [
            ("time_ns", "'state/cpus.parquet'"),
            ("blocked_ns", "'state/threads.parquet' WHERE status = 'blocked'"),
            ("wait_cpu_ns", "'state/threads.parquet' WHERE status IN ('woken', 'preempted')")]:
        found = sql(folder, f"SELECT {', '.join(keys)}, sum(end_ns - begin_ns)::BIGINT AS n "
                            f"FROM {table} GROUP BY ALL")
        assert totals(found, keys, "n") == totals(timed, keys, figure), figure


@pytest.mark.parametrize("options", [
    [], ["--begin", "+1s", "--end", "+2s"], ["--filter", 'cpu == 1 && state.mode != "idle"'],
    ["--filter", 'event == "syscall_exit_*" && ret > 50'], ["--sync"],
], ids=["whole", "window", "state", "fields", "sync"])
def test_sql_gives_the_figures_of_stats(weft, sql, export, cluster, options):
    check_sql_equals_stats(weft, sql, export(cluster, *options), cluster, *options)


@pytest.mark.parametrize("name", ["pair", "kernel-ust", "lost-events", "workload-known"])
def test_sql_gives_the_figures_of_stats_on_recordings(weft, sql, export, unpacked, name):
    check_sql_equals_stats(weft, sql, export(unpacked(name)), unpacked(name))


def test_sql_gives_the_sums_of_stats(weft, sql, export, cluster):
    expected = weft.rows("stats", "--by", "host", "--sum", "syscall_exit_read.ret", cluster)
    found = sql(export(cluster),
                "SELECT host, sum(ret)::BIGINT AS sum FROM 'syscall_exit_read.parquet' GROUP BY 1")
    assert totals(found, ["host"], "sum") == totals(expected, ["host"], "sum") != {}


def flattened(values, prefix=""):
    for name, value in values.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def test_tables_hold_what_print_shows_in_its_order(weft, sql, export, cluster):
    expected = {}
    for line in weft("print", "--format", "jsonl", cluster).stdout.splitlines():
        event = json.loads(line)
        values = dict(flattened({**event.pop("context"), **event.pop("fields")}))
        expected.setdefault(event["event"], []).append({**event, **values})
    folder = export(cluster)
    assert {path.stem for path in folder.glob("*.parquet")} == set(expected)
    for name, events in expected.items():
        assert sql(folder, f"SELECT * EXCLUDE ({', '.join(OWN_COLUMNS[4:])}) "
                           f"FROM '{name}.parquet'") == events


def test_every_kind_of_field_has_its_type_and_value(sql, export, tmp_path):
    folder = export(write_every_kind(tmp_path / "trace"))
    expected = {
        "small": ("INTEGER", -1, 0), "flipped": ("INTEGER", 16, 0),
        "big": ("UBIGINT", 2**64 - 1, 0), "level": ("INTEGER", -2, 0),
        "count": ("UBIGINT", 300, 0), "step": ("BIGINT", -300, 0),
        "half": ("DOUBLE", 1.5, 0), "real": ("DOUBLE", -0.1, 0),
        "bits": ("INTEGER", 5, 0), "flags": ("INTEGER", 1, 0),
        "text": ("VARCHAR", 'a\ufffd"', ""), "wide": ("VARCHAR", "é€", ""),
        "blob": ("BLOB", r"\x00\xFE", r"\x00\x00"),
        "has": ("BOOLEAN", True, False), "maybe": ("INTEGER", 7, None), "n": ("INTEGER", 3, 0),
        "rows.m": ("INTEGER[]", [2, 0, 1], []),
        "rows.cells": ("INTEGER[][]", [[1, -1], [], [4]], []),
        "rows.which": ("INTEGER[]", [0, 1, 0], []),
        "rows.value.word": ("VARCHAR[]", ["x", None, ""], []),
        "rows.value.pair": ("INTEGER[][]", [None, [8, 9], None], []),
    }
    types = types_of(sql, folder, "all")
    first, second = sql(folder, "FROM 'all.parquet'")
    assert list(types) == OWN_COLUMNS + list(expected)
    assert {name: (types[name], first[name], second[name]) for name in expected} == expected
    assert (types["time_ns"], first["time_ns"], first["cpu"]) == ("BIGINT", None, None)
    assert sql(folder, "FROM 'state/cpus.parquet'") == []


def test_names_that_collide_get_their_scope(sql, export, tmp_path):
    trace = KernelTrace(tmp_path / "trace", context="size:u8 vtid:u8")
    trace.declare("e", tsdl="u8 cpu; u8 size; u8 Size; u8 SIZE;")
    trace.emit_bytes(9, 1, "e", bytes(range(6)))
    assert sql(export(trace.finish()), f"SELECT {FIELDS} FROM 'e.parquet'") == [
        {"fields.cpu": 2, "size": 3, "fields.Size": 4, "fields.SIZE_2": 5, "context.size": 0,
         "vtid": 1}]


def test_hosts_that_declare_an_event_differently_share_its_table(sql, export, tmp_path):
    for time_ns, (host, fields, values) in enumerate([
            ("a", "size:s8 code:s8 old:u8", {"size": -1, "code": -2, "old": 3}),
            ("b", "size:u32 code:u64 new:string", {"size": 2**31, "code": 2**63, "new": "x"})]):
        trace = KernelTrace(tmp_path / "in" / host, host)
        trace.declare("e", fields)
        trace.emit(0, time_ns, "e", **values)
        trace.finish()
    assert sql(export(tmp_path / "in"), f"SELECT {FIELDS} FROM 'e.parquet'") == [
        {"size": -1, "code": -2, "old": 3, "fields.code": None, "new": None},
        {"size": 2**31, "code": None, "old": None, "fields.code": 2**63, "new": "x"}]


def test_neighbours_of_every_size_keep_their_values(sql, export, tmp_path):
    """The second host has the fields in another order, one in another size, and lacks one."""
    values = {"a": -2**7, "b": 2**16 - 1, "c": -2**31, "d": 2**8 - 1, "e": -2**15, "f": 2**32 - 1}
    for host, fields in (("x", "a:s8 b:u16 c:s32 d:u8 e:s16 f:u32"),
                         ("y", "f:u32 e:s16 d:s16 c:s32 a:s8")):
        trace = KernelTrace(tmp_path / "traces" / host, host)
        trace.declare("e", fields)
        for index in range(300):
            trace.emit(0, index, "e", **{key: values[key] for key in values if f"{key}:" in fields})
        trace.finish()
    rows = sql(export(tmp_path / "traces"),
               "SELECT host, a, b, c, d, e, f, count(*) AS n FROM 'e.parquet' GROUP BY ALL "
               "ORDER BY host")
    assert rows == [{"host": "x", **values, "n": 300}, {"host": "y", **values, "b": None, "n": 300}]


def test_event_names_make_harmless_and_distinct_files(sql, export, tmp_path):
    trace = KernelTrace(tmp_path / "trace")
    names = {"a_b": "a:b", "A_b-2": "A/b", "_._up": "../up", "state": "state"}
    for time_ns, name in enumerate(names.values()):
        trace.declare(name, "")
        trace.emit(0, time_ns, name)
    rows = sql(export(trace.finish()), "SELECT parse_filename(filename, true) AS stem, event "
                                       "FROM read_parquet('*.parquet', filename = true)")
    assert {row["stem"]: row["event"] for row in rows} == names


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    """More rows than a group holds, with values of every spread, in and out of runs."""
    dice = random.Random(1)
    trace = KernelTrace(tmp_path_factory.mktemp("long"))
    trace.declare("e", tsdl="s64 wide; s32 narrow; u16 few; string word; u8 n; u8 items[n];")
    rows, time_ns = [], ORIGIN_NS
    for index in range(70_001):
        time_ns += dice.getrandbits(dice.randrange(1, 1 + index % 1000 // 24 + 1))
        items = list(dice.randbytes(dice.randrange(3)))
        row = {"time_ns": time_ns, "wide": dice.getrandbits(64) - 2**63 >> index // 500 % 64,
               "narrow": dice.getrandbits(32) - 2**31, "few": index // 37 % 300,
               "word": f"w{dice.randrange(1 + index % 4000)}", "n": len(items), "items": items}
        rows.append(row)
        trace.emit_bytes(0, time_ns, "e",
                         struct.pack("<qiH", row["wide"], row["narrow"], row["few"])
                         + row["word"].encode() + bytes([0, len(items), *items]))
    return trace.finish(), rows


def test_values_survive_every_encoding(sql, export, long_trace):
    trace, rows = long_trace
    folder = export(trace)
    assert sql(folder, f"SELECT {', '.join(rows[0])} FROM 'e.parquet'") == rows
    ranges = sql(folder, """SELECT stats_min_value::BIGINT AS least, stats_max_value::BIGINT AS most
                            FROM parquet_metadata('e.parquet') WHERE path_in_schema = 'time_ns'""")
    assert [(each["least"], each["most"]) for each in ranges] == [
        (rows[first]["time_ns"], rows[last]["time_ns"])
        for first, last in ((0, 65535), (65536, 70_000))]


@pytest.mark.threaded
def test_threads_change_no_byte(export, cluster, long_trace):
    one, many = ({path.name: path.read_bytes()
                  for path in export("-j", count, cluster, long_trace[0], name=f"j{count}")
                  .rglob("*.parquet")} for count in (1, 5))
    assert one == many != {}


@pytest.mark.unsanitized
def test_row_groups_that_the_budget_ends_are_the_same_in_every_run(export, unpacked):
    one, two = ({path.name: path.read_bytes()
                 for path in export("-j", count, "--end", "+50s", unpacked("bench-kernel"),
                                    name=f"j{count}").rglob("*.parquet")} for count in (1, 2))
    assert [name for name in one if one[name] != two[name]] == []


def test_large_values_end_a_row_group_early(sql, export, tmp_path):
    trace = KernelTrace(tmp_path / "trace")
    trace.declare("e", "word:string")
    for index in range(40):
        trace.emit(0, index, "e", word=f"{index:02}" * 2**19)
    folder = export(trace.finish())
    assert sql(folder, "SELECT word[:2]::INT AS n, length(word) AS size FROM 'e.parquet'") == [
        {"n": index, "size": 2**20} for index in range(40)]
    assert sql(folder, "FROM parquet_file_metadata('e.parquet')")[0]["num_row_groups"] == 7


@pytest.mark.parametrize("payload, stream_bytes, message", [
    (structure(**{f"f{n}": unsigned() for n in range(4096)}), 4096, "limit of 4096 columns"),
    (structure(**{"f" * 1025: unsigned()}), 1, "limit of 1024 bytes in a column's name"),
    (structure(bits=array(2**23, unsigned(1))), 2**20, "limit of 64 MiB as a row"),
], ids=["columns", "name", "row"])
def test_limits_are_named(weft, tmp_path, payload, stream_bytes, message):
    trace = write_event(tmp_path / "trace", payload, bytes(stream_bytes))
    assert message in weft("convert", "--to", "parquet", "-o", tmp_path / "out", trace,
                           status=1).stderr
    assert list(tmp_path.iterdir()) == [trace]


def test_force_replaces_only_an_earlier_export(weft, export, cluster):
    folder = export(cluster)
    export("--force", "--filter", 'event == "sched_switch"', cluster)
    assert [path.name for path in folder.glob("*.parquet")] == ["sched_switch.parquet"]
    (folder / "mine.parquet").write_bytes(b"PAR1 of another program PAR1")
    assert "mine.parquet" in weft("convert", "--to", "parquet", "--force", "-o", folder, cluster,
                                  status=2).stderr


def test_the_queries_of_the_manual_agree_with_the_command(weft, sql, export, unpacked):
    pair = unpacked("pair")
    folder = export(pair)
    queries = re.findall(r"```sql\n(.*?);\n```", (PROJECT / "docs/convert.md").read_text(), re.S)
    top, events, fsyncs, sent = (sql(folder.parent, query) for query in queries)

    def pick(rows, *names):
        return [tuple(str(row[name]) for name in names) for row in rows]

    names = "host", "tid", "thread", "cpu_ns"
    assert pick(top, *names) == pick(weft.rows("top", "--limit", 10, pair), *names)
    counted = weft.rows("stats", "--by", "thread,event", "--sort", "events", "--limit", 1, pair)
    assert pick(events[:1], "events") == pick(counted, "events")
    worst = weft.rows("syscalls", "--worst", 5, "--filter", "event == '*_fsync'", pair)
    assert pick(fsyncs, "duration_ns") == pick(worst, "duration_ns")
    assert sum(int(row["bytes"]) for row in sent) == sum(
        json.loads(line)["fields"]["len"] for line in weft(
            "print", "--format", "jsonl", "--filter", "net_dev_queue", pair).stdout.splitlines())


@pytest.mark.parametrize("mode", ["user", "syscall", "unknown"])
def test_a_filter_on_modes_selects_what_it_counts(weft, export, sql, tmp_path, mode):
    trace = Simulation(tmp_path / "trace", 1, is_lossy=True).path
    options = "--filter", f'state.mode == "{mode}"', trace
    query = f"SELECT state_mode, count(*) AS n FROM {EVENTS} GROUP BY ALL"
    assert sql(export(*options), query) == [
        {"state_mode": mode, "n": weft.json("count", *options)["events"]}]
