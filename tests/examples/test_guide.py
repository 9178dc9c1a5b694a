"""docs/library.md stays true to the public headers."""

import re
import subprocess

from support.command import PROJECT

GUIDE = (PROJECT / "docs" / "library.md").read_text()
HEADERS = {path.name: path.read_text() for path in PROJECT.glob("include/weft/*.h")}


def test_it_lists_every_header_and_each_says_what_it_is_for():
    assert set(re.findall(r"`(\w+\.h)`", GUIDE)) == set(HEADERS)
    for name, text in HEADERS.items():
        assert text.startswith(f"/* weft/{name}: ")


def test_every_name_in_it_is_public():
    name = re.compile(r"\bweft_\w+", re.IGNORECASE)
    assert set(name.findall(GUIDE)) <= set(name.findall("".join(HEADERS.values())))


def test_its_code_compiles(program):
    code = "".join(re.findall(r"```c\n(.*?)```", GUIDE, re.DOTALL))
    assert "weft_cursor_next" in code
    includes = "".join(f"#include <{name}>\n" for name in (
        "inttypes.h", "stdio.h", "weft/cursor.h", "weft/report.h", "weft/state.h"))
    subprocess.run([program("cc"), "-std=c11", "-Werror", "-Wformat", "-fsyntax-only", "-xc", "-",
                    "-I", PROJECT / "include"], check=True, text=True,
                   input=f"{includes} void f(struct weft_traces *traces, "
                         "struct weft_result *result, "
                         f"struct weft_error *error) {{ {code} }}")
