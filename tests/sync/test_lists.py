"""Message lists and LTTV's text cases."""

import pytest

from sync.world import HEADER, World

ROWS = [list(map(str, row)) for row in World(3).talk([(0, 1), (1, 2)], 10).messages]
TITLES = HEADER.split(",")


def text(rows, separator=",", ending="\n"):
    return "".join(separator.join(row) + ending for row in rows)


VARIANTS = {
    "semicolons": text([TITLES, *ROWS], ";", "\r\n"),
    "tabs": text([TITLES, *ROWS], "\t"),
    "bars": text([TITLES, *ROWS], " | ", "\r"),
    "blanks": text([TITLES, *ROWS], " "),
    "mark and no last ending": "\ufeff" + text([TITLES, *ROWS]).strip(),
    "capitals": text([["Sender", "RECEIVER", "Send ns", "Receive-NS"], *ROWS]),
    "columns reversed among others": text([[*row[::-1], "note"] for row in [TITLES, *ROWS]]),
    "quotes": text([[f'" {cell} "' for cell in row] for row in [TITLES, *ROWS]]),
    "title and empty rows": "Run 4, sender\n,,,\n\n" + text([TITLES, *ROWS], ending="\n,,,\n\n"),
    "joined files": text([TITLES, *ROWS[:9], TITLES, *ROWS[9:]]),
    "whole decimals": text([TITLES, *([*row[:3], row[3] + ".0"] for row in ROWS)]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_list_as_users_save_it_gives_the_same_clocks(weft, tmp_path, variant):
    (tmp_path / "clean.csv").write_text(text([TITLES, *ROWS]))
    (tmp_path / "saved.CSV").write_bytes(VARIANTS[variant].encode())
    clean = weft.json("sync", tmp_path / "clean.csv")
    assert clean["messages"] == 40 and weft.json("sync", tmp_path / "saved.CSV") == clean


@pytest.mark.parametrize("content, cause", [
    ("", "no header names the columns"),
    (HEADER, "the list has no messages"),
    ("sender,receiver,send_us,receive_us\na,b,1,2", "line 1: the header has no column send_ns"),
    (HEADER + ",Sender\n", "line 1: two columns are named sender"),
    (HEADER + "\n\na,b,1", "line 3: the row has no receive_ns"),
    (HEADER + "\na,b,1,000,2,000", "line 2: the row has 6 cells, but the header has 4"),
    (HEADER + "\na,b,1.5,2", 'line 2: send_ns is "1.5", not a whole number'),
    (HEADER + "\na,b,1,1.7E+18", "a spreadsheet rounds long numbers"),
    (HEADER + "\na,b,1,9223372036854775807", "below 9e18"),
    (HEADER + "\n" + "a" * 70000, "line 2: the line is longer than"),
    (HEADER.encode("utf-16").decode("latin-1"), "save it as UTF-8"),
    ("2\n0 1 1.5\n", "line 2: expected a sender"),
    ("2\n0 2 1.5 2.5\n", 'line 2: host "2" is not from 0 to 1'),
    ("# none\n0\n", "line 2: the number of hosts"),
    ("39648", "it declares 39648 hosts; the limit is 100 more than its messages could name"),
], ids=lambda value: repr(value[-24:]))
def test_bad_list_is_refused_with_its_place(weft, tmp_path, content, cause):
    path = tmp_path / "list.csv"
    path.write_bytes(content.encode("latin-1"))
    stderr = weft("sync", path, status=1).stderr
    assert f"{path}: " in stderr and cause in stderr


def test_text_case_is_read_to_the_nanosecond(weft, latencies, tmp_path):
    path = tmp_path / "case.txt"
    path.write_text("# three hosts\n\n3\n"
                    "0\t1\t1700000000.000000001\t1700000000.5 # late\n1 0 -1 .25\n")
    assert latencies(path) == {"01": (1, 499999999, 499999999), "10": (1, 1250000000, 1250000000)}
    assert [host["name"] for host in weft.json("sync", path)["hosts"]] == ["0", "1", "2"]
