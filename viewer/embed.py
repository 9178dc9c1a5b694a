"""Usage: embed.py OUTPUT.c DEPFILE. Joins the page's sources into one C array, without Node.

With OUTPUT.c --file FILE NAME, the array is that one file.
"""

import base64
import hashlib
import re
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "src"
IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w.-]+)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async )?(?:function|const|class) (\w+))", re.MULTILINE)


def link(name: str, modules: dict[str, str]) -> None:
    """Adds a module after those that it imports. Each keeps a scope of its own."""
    if name in modules:
        return
    text = (SOURCES / name).read_text(encoding="utf-8")
    for _, imported in IMPORT.findall(text):
        link(imported, modules)
    exports = ", ".join(exported for _, exported in EXPORT.findall(text))
    body = EXPORT.sub(r"\1", IMPORT.sub(r'const \1 = modules["\2"];\n', text))
    modules[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n'


def make_page() -> str:
    modules: dict[str, str] = {}
    link("main.js", modules)
    script = "const modules = {};\n" + "".join(modules.values())
    style = (SOURCES / "style.css").read_text(encoding="utf-8")
    page = (SOURCES / "index.html").read_text(encoding="utf-8")
    for mark, text in ("SCRIPT", script), ("STYLE", style):
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        page = page.replace(f"{mark}_HASH", f"sha256-{digest}").replace(f"/* {mark} */", text)
    return page


def write_array(output: str, name: str, data: bytes) -> None:
    data += b"\0"
    rows = (",".join(map(str, data[at:at + 32])) for at in range(0, len(data), 32))
    Path(output).write_text(f"const unsigned char {name}[] = {{\n" + ",\n".join(rows) + "\n};\n")


def main(output: str, depfile: str) -> None:
    write_array(output, "weft_viewer_page", make_page().encode())
    paths = (str(path).replace(" ", "\\ ") for path in sorted(SOURCES.iterdir()))
    Path(depfile).write_text(f"{output}: {' '.join(paths)}\n")


if __name__ == "__main__":
    if sys.argv[2] == "--file":
        write_array(sys.argv[1], sys.argv[4], Path(sys.argv[3]).read_bytes())
    else:
        main(*sys.argv[1:])
