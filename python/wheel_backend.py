"""Builds the wheel for pip (PEP 517) with the system's Meson, so nothing need be downloaded."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
METADATA = """\
Metadata-Version: 2.1
Name: weft
Version: {version}
Summary: Where the time went and why, from perf, ftrace and LTTng traces
License: MIT
Requires-Python: >=3.10
Requires-Dist: numpy
"""
WHEEL = "Wheel-Version: 1.0\nGenerator: weft\nRoot-Is-Purelib: false\nTag: {tag}\n"
OPTIONS = ["-Dlibrary_lto=true", "-Dcommand=disabled", "-Dtests=disabled"]


def _build_library(folder: Path) -> tuple[Path, str]:
    """Gives its file and its version."""
    # pip isolates a build with these, which would hide from Meson its own modules.
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    if not shutil.which("meson") or subprocess.call(["meson", "setup", folder, PROJECT, *OPTIONS],
                                                    env=environment):
        sys.exit("Weft needs Meson, a C compiler and the libraries that docs/building.md lists. "
                 "On Debian, `scripts/packages build optional` installs them.")
    subprocess.check_call(["meson", "compile", "-C", folder], env=environment)
    version = json.loads((folder / "meson-info/intro-projectinfo.json").read_text())["version"]
    return folder / f"libweft.so.{version.split('.')[0]}", version


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: str | None = None) -> str:
    package = PROJECT / "python/weft"
    with tempfile.TemporaryDirectory() as folder:
        library, version = _build_library(Path(folder))
        files = {f"weft/{path.name}": path.read_bytes()
                 for path in [*sorted(package.glob("*.py")), package / "py.typed", library]}
    tag = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
    info = f"weft-{version}.dist-info"
    files[f"{info}/METADATA"] = METADATA.format(version=version).encode()
    files[f"{info}/WHEEL"] = WHEEL.format(tag=tag).encode()
    files[f"{info}/LICENSE"] = (PROJECT / "LICENSE").read_bytes()
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    wheel_name = f"weft-{version}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory) / wheel_name, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return wheel_name
