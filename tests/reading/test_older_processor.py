"""The copies of the hot loops for a processor without AVX2, on an emulated one."""

import platform
import random
import struct

import pytest

from support.command import Command
from support.kernel_trace import write_ctf

pytestmark = [pytest.mark.unsanitized,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="there is one copy only")]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    dice = random.Random(1)
    events, time_ns = [], 10**9
    for _ in range(20_000):
        time_ns += dice.randrange(10**dice.randrange(7))
        number = dice.getrandbits(dice.randrange(1, 65))
        text = bytes(dice.randrange(1, 256) if dice.random() < 0.02 else 97
                     for _ in range(dice.randrange(40)))
        kind = dice.randrange(3)
        bodies = struct.pack("<3Q", number, number, number), text + b"\0", struct.pack("16s", text)
        events.append(struct.pack("<HQ", kind, time_ns) + bodies[kind])
    return write_ctf(tmp_path_factory.mktemp("trace"), """
        trace { major = 1; minor = 8; byte_order = le; };
        clock { name = c; };
        stream { event.header := struct {
            integer { size = 16; } id; integer { size = 64; map = clock.c.value; } timestamp; }; };
        event { name = numbers; id = 0; fields := struct { integer { size = 64; } u;
            integer { size = 64; signed = true; } s; integer { size = 64; base = 16; } x; }; };
        event { name = text; id = 1; fields := struct { string s; }; };
        event { name = name; id = 2; fields := struct {
            integer { size = 8; encoding = UTF8; } s[16]; }; };
        """, b"".join(events))


@pytest.mark.parametrize("arguments", [
    ["count"], ["print"], ["print", "--format", "jsonl", "--filter", 'event != "numbers"']])
def test_the_output_is_the_same_without_avx2(weft, program, trace, arguments):
    emulated = Command(program("qemu-x86_64"))("-cpu", "Nehalem", weft.path, *arguments, trace)
    assert emulated.stdout.splitlines() == weft(*arguments, trace).stdout.splitlines() != []
