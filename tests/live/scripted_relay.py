"""A relay that serves a finished kernel trace, as far as the test has let time run."""

import contextlib
import socket
import struct
import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from support.kernel_trace import PACKET_HEAD

CONNECT, LIST, ATTACH, INDEX, PACKET, METADATA, STREAMS, CREATE = range(1, 9)
METADATA_STREAM = 1000

Packet = tuple[int, int, int, int]


def packets_of(data: bytes, head: struct.Struct) -> Iterator[Packet]:
    """Each as its offset, its size in bits, its beginning and its end."""
    offset = 0
    while offset < len(data):
        begin_ns, end_ns, _, bits = head.unpack_from(data, offset)[3:7]
        yield offset, bits, begin_ns, end_ns
        offset += bits // 8


class ScriptedRelay:
    def __init__(self, folder: Path, minor: int = 15, head: struct.Struct = PACKET_HEAD) -> None:
        self.minor = minor
        self.now_ns = 0
        self.is_destroyed = False
        self.metadata = (folder / "metadata").read_bytes()
        self.metadata_limit = len(self.metadata)
        # By command: those to give before the proper ones; None hangs up.
        self.replies: dict[int, list[bytes | None]] = {}
        self.rounds = 0
        self._agreed_minor = 4
        self._metadata_sent = 0
        self._files = [path.read_bytes() for path in sorted(folder.iterdir())
                       if path.name != "metadata"]
        self._packets = [deque(packets_of(data, head)) for data in self._files]
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"net://127.0.0.1:{self._listener.getsockname()[1]}/host/host/session"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def destroy(self) -> None:
        self.now_ns = 2**62
        self.is_destroyed = True

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def streams(self) -> bytes:
        names = {METADATA_STREAM: b"metadata",
                 **{cpu: b"channel0_%d" % cpu for cpu in range(len(self._files))}}
        return struct.pack(">II", 1, len(names)) + b"".join(
            struct.pack(">QQI4096s255s", number, 1, number == METADATA_STREAM, b"kernel", name)
            for number, name in names.items())

    def _serve(self) -> None:
        with contextlib.suppress(OSError), self._listener.accept()[0] as viewer:
            while header := viewer.recv(16, socket.MSG_WAITALL):
                size, command, _ = struct.unpack(">QII", header)
                body = viewer.recv(size, socket.MSG_WAITALL) if size else b""
                scripted = self.replies.get(command)
                reply = scripted.pop(0) if scripted else self._answer(command, body)
                if reply is None:
                    break
                viewer.sendall(reply)

    def _answer(self, command: int, body: bytes) -> bytes:
        if command == INDEX:
            return self._index(self._packets[int.from_bytes(body, "big")])
        if command == PACKET:
            stream, offset, length = map(int, struct.unpack(">QQI", body))
            return struct.pack(">III", 1, length, 0) + self._files[stream][offset:offset + length]
        if command == METADATA:
            text = self.metadata[self._metadata_sent:self.metadata_limit]
            self._metadata_sent += len(text)
            return struct.pack(">QI", len(text), 1 if text else 2) + text
        if command == STREAMS:
            self.rounds += 1
            return struct.pack(">II", 4 if self.is_destroyed else 2, 0)
        if command == CONNECT:
            self._agreed_minor = min(self.minor, struct.unpack(">QIII", body)[2])
            return struct.pack(">QIII", 1, 2, self.minor, 1)
        return {CREATE: struct.pack(">I", 1), ATTACH: self.streams(), LIST: self._list()}[command]

    def _list(self) -> bytes:
        head = struct.pack(">IQIII", 1, 7, 1000, 0, 0)
        is_ctf2 = self.metadata.startswith(b"\x1e")
        if self._agreed_minor >= 15:
            return head + struct.pack(">III", 4, 7, is_ctf2) + b"host" + b"session"
        return bytes(4) if is_ctf2 else head + struct.pack("64s255s", b"host", b"session")

    def _index(self, packets: deque[Packet]) -> bytes:
        is_destroyed, now_ns = self.is_destroyed, self.now_ns
        offset, bits, begin_ns, end_ns, status = 0, 0, 0, 0, 2
        if packets and packets[0][3] <= now_ns:
            (offset, bits, begin_ns, end_ns), status = packets.popleft(), 1
        elif is_destroyed:
            status = 3
        elif not packets:
            end_ns, status = now_ns, 5
        return struct.pack(">7Q2I", offset, bits, bits, begin_ns, end_ns, 0, 0, status, 0)
