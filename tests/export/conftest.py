import json
import shutil
import subprocess

import pytest

from support.command import PROJECT


@pytest.fixture(scope="session")
def sql(program):
    """`sql(folder, query)` gives the rows that DuckDB finds, with `folder` as the current one."""
    duckdb = shutil.which(PROJECT / "build/tools/readers/bin/duckdb") or program("duckdb")

    def ask(folder, query):
        run = subprocess.run(
            [duckdb, "-no-init", "-bail"], cwd=folder, capture_output=True, encoding="utf-8",
            input=f"SET threads = 1; COPY ({query}) TO '/dev/stdout' (FORMAT json);")
        assert run.returncode == 0, run.stderr
        return [json.loads(line) for line in run.stdout.split("\n")[:-1]]
    return ask
