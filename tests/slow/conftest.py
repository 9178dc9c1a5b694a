import pytest

CAUSES = ("running", "preempted", "throttled", "lock", "disk", "network", "timer", "interrupt",
          "unknown")


@pytest.fixture
def each(weft):
    """The answer of `slow --each`, with its rows in time order. Their parts must add up."""
    def run(*arguments, **options):
        answer = weft.json("slow", "--each", "--sort", "begin_ns", *arguments, **options)
        for row in answer["rows"]:
            assert sum(row[f"{cause}_ns"] for cause in CAUSES) == row["duration_ns"]
            assert row["duration_ns"] == row["end_ns"] - row["begin_ns"]
            assert row["cause_ns"] == row[f"{row['cause']}_ns"]
        return answer
    return run


@pytest.fixture
def write(tmp_path):
    return lambda shop, *without: shop.write(tmp_path / "box" / "trace.txt", without)
