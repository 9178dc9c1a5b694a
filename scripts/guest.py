"""Boots Debian's kernels in emulated guests, runs a command here, and stops them.

    scripts/guest.py -k 6.1 -k 6.12 -p build/weft -- ssh guest2 weft version

There is a guest for each -k. The command finds on its PATH an `ssh` that reaches them as guest1,
guest2 and so on, as root or as `user`. They reach only each other, by those names or at 10.0.0.N
and fd00::N. Each has busybox, perf, sshd, cgroups, and an ext4 disk at /data.
"""

import argparse
import lzma
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

CACHE = Path(__file__).resolve().parents[1] / "build" / "guest"
MODULES = ["virtio_pci", "virtio_net", "virtio_blk", "crc32c_generic", "ext4"]
BOOT_SECONDS = 240

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /data /run/sshd /root /home/user
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts
mount -t devpts devpts /dev/pts
mount -t tmpfs tmp /tmp
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup /sys/fs/cgroup
for module in /modules/*; do insmod $module; done
mount -t ext4 /dev/vda /data
chmod 1777 /data
chown user /home/user
hostname guest$number
echo 0 > /proc/sys/net/ipv6/conf/eth1/accept_dad
for device in lo eth0 eth1; do ip link set $device up; done
ip address add 10.0.2.15/24 dev eth0
ip address add 10.0.0.$number/24 dev eth1
ip address add fd00::$number/64 dev eth1
chmod 600 /etc/ssh/key
/usr/sbin/sshd -E /dev/console
echo guest is up
while :; do sleep 1000; done
"""
SSHD_CONFIG = """HostKey /etc/ssh/key
AuthorizedKeysFile /etc/ssh/key.pub
StrictModes no
PasswordAuthentication no
"""
# The default key exchange takes an emulated CPU a second.
SSH_CONFIG = """Host *
IdentityFile {key}
IdentitiesOnly yes
KexAlgorithms curve25519-sha256
UserKnownHostsFile {key}.known
HostKeyAlias guest
BatchMode yes
LogLevel error
"""
USERS = """root:*:0:0::/root:/bin/sh
user:*:1000:1000::/home/user:/bin/sh
sshd:*:100:65534::/run/sshd:/bin/false
"""


def run(*words: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(words, cwd=folder, check=True, text=True, stdout=subprocess.PIPE).stdout


def unpack(package: str) -> Path:
    """A package's files. It is not installed, so no kernel or server is added to this machine."""
    folder = CACHE / package
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            run("apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package,
                folder=Path(name))
            run("dpkg-deb", "-x", next(Path(name).glob("*.deb")), Path(name, "files"))
            Path(name, "files").rename(folder)
    return folder


def newest_kernel(series: str) -> Path:
    names = [name for name in run("apt-cache", "pkgnames", f"linux-image-{series}.").split()
             if name.endswith("-cloud-amd64")]
    if not names:
        sys.exit(f"guest: apt has no kernel {series}; run apt-get update on Debian 12 for x86-64")
    return unpack(max(names, key=lambda name: list(map(int, re.findall(r"\d+", name)))))


def modules_of(kernel: Path) -> dict[str, bytes]:
    """In the order in which they load. What has no file is built in."""
    paths = {path.name.partition(".")[0].replace("-", "_"): path for path in kernel.rglob("*.ko*")}
    loaded: dict[str, bytes] = {}

    def load(names: list[str]) -> None:
        for name in names:
            if name in paths and name not in loaded:
                code = paths[name].read_bytes()
                code = lzma.decompress(code) if paths[name].suffix == ".xz" else code
                needs = code.partition(b"\0depends=")[2].partition(b"\0")[0].decode()
                load(needs.replace("-", "_").split(","))
                loaded[name] = code

    load(MODULES)
    return {f"/modules/{place:02}.ko": code for place, code in enumerate(loaded.values())}


def program_files(programs: dict[str, Path]) -> dict[str, bytes]:
    files = {name: path.read_bytes() for name, path in programs.items()}
    listing = subprocess.run(["ldd", *programs.values()], text=True, capture_output=True).stdout
    if lacking := re.search(r"(\S+) => not found", listing):
        sys.exit(f"guest: this machine lacks {lacking[1]}; run scripts/packages guest")
    for library in set(re.findall(r"(/\S+) \(0x", listing)):
        files[library] = Path(library).read_bytes()
    return files


def write_cpio(path: Path, files: dict[str, bytes]) -> None:
    folders = sorted({str(parent) for name in files for parent in Path(name).parents})
    entries = [(name, 0o40755, b"") for name in folders]
    entries += [(name, 0o100755, content) for name, content in files.items()]
    with path.open("wb") as out:
        for inode, (name, mode, content) in enumerate([*entries, ("TRAILER!!!", 0, b"")]):
            numbers = inode, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0
            out.write(f"070701{''.join(f'{number:08x}' for number in numbers)}{name}\0".encode())
            out.write(bytes(-out.tell() % 4) + content)
            out.write(bytes(-out.tell() % 4))


def common_files(folder: Path, programs: list[str], count: int) -> dict[str, bytes]:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
    public_key = (folder / "key.pub").read_text()
    (folder / "key.known").write_text(f"guest {public_key}")
    paths = {"/bin/busybox": next(unpack("busybox-static").rglob("bin/busybox")),
             "/usr/sbin/sshd": unpack("openssh-server") / "usr/sbin/sshd"}
    for name in "perf", "ssh", *programs:
        paths[f"/usr/bin/{Path(name).name}"] = Path(shutil.which(name) or name)
    texts = {
        "/init": INIT,
        "/etc/passwd": USERS,
        "/etc/group": "root:x:0:\nuser:x:1000:\n",
        "/etc/hosts": "".join(f"10.0.0.{n} guest{n}\n" for n in range(1, count + 1)),
        "/etc/ssh/sshd_config": SSHD_CONFIG,
        "/etc/ssh/ssh_config": SSH_CONFIG.format(key="/etc/ssh/key"),
        "/etc/ssh/key": (folder / "key").read_text(),
        "/etc/ssh/key.pub": public_key,
        "/etc/ssh/key.known": f"guest {public_key}",
    }
    return program_files(paths) | {name: text.encode() for name, text in texts.items()}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def counter_khz() -> float:
    found = re.search(r"cpu MHz\s*: (\S+)", Path("/proc/cpuinfo").read_text())
    return 1000 * float(found[1]) if found else sys.exit("guest: this needs an x86-64 machine")


def boot(options: argparse.Namespace, folder: Path, number: int, port: int, cables: list[int],
         files: dict[str, bytes]) -> "subprocess.Popen[bytes]":
    kernel = newest_kernel(options.kernel[number - 1])
    write_cpio(folder / f"initrd{number}", files | modules_of(kernel))
    run("/sbin/mkfs.ext4", "-q", "-E", "lazy_itable_init=0", folder / f"disk{number}", "2G")
    # A guest counts this machine's cycles. Told a slightly wrong rate, its clocks drift.
    khz = 1e6 if options.icount else counter_khz()
    khz = round(khz * (1 - (number - 1) * options.drift / 1e6))
    # With a thread for each CPU, QEMU may run stale code while the kernel patches a tracepoint.
    words = f"""qemu-system-x86_64 -accel tcg,thread=single -machine pc,hpet=off -cpu qemu64,+rdrand
        -smp {options.cpus} -m {options.memory} -nodefaults -display none -no-reboot
        -initrd initrd{number} -serial file:console{number}
        -drive file=disk{number},format=raw,if=virtio,cache=unsafe{options.disk}
        -netdev user,id=here,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{port}-:22
        -device virtio-net-pci,netdev=here,romfile= -netdev hubport,id=others,hubid=0
        -device virtio-net-pci,netdev=others,romfile=,mac=52:54:00:00:01:{number:02x}""".split()
    words += ["-icount", "shift=0"] if options.icount else []
    for cable in cables:
        words += ["-netdev", f"socket,id=cable{cable},fd={cable}",
                  "-netdev", f"hubport,id=port{cable},hubid=0,netdev=cable{cable}"]
    words += ["-kernel", str(next(kernel.glob("boot/vmlinuz-*"))), "-append",
              "console=ttyS0 quiet panic=-1 mitigations=off nowatchdog cryptomgr.notests "
              f"no_timer_check pmtmr=0 tsc=reliable tsc_early_khz={khz} number={number}"]
    with (folder / f"qemu{number}").open("wb") as log:
        return subprocess.Popen(words, cwd=folder, pass_fds=cables, stdin=subprocess.DEVNULL,
                                stdout=log, stderr=log)


def last_words(folder: Path, number: int) -> str:
    paths = folder / f"qemu{number}", folder / f"console{number}"
    return "".join(path.read_text(errors="replace")[-8000:] for path in paths if path.exists())


def await_boot(folder: Path, number: int, guest: "subprocess.Popen[bytes]") -> None:
    console = folder / f"console{number}"
    deadline = time.monotonic() + BOOT_SECONDS
    while not (console.exists() and b"guest is up" in console.read_bytes()):
        if guest.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"guest{number} did not boot: {last_words(folder, number)}")
        time.sleep(0.2)


def write_ssh(folder: Path, ports: list[int]) -> Path:
    """It reaches nothing but the guests: any other name is a port where nobody listens."""
    config = "".join(f"Host guest{number}\nPort {port}\n" for number, port in enumerate(ports, 1))
    config += SSH_CONFIG.format(key=folder / "key")
    (folder / "config").write_text(f"{config}User root\nHostName 127.0.0.1\nPort {free_port()}\n")
    path = folder / "bin" / "ssh"
    path.parent.mkdir()
    words = shlex.join([str(shutil.which("ssh")), "-F", str(folder / "config")])
    path.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    path.chmod(0o755)
    return path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-k", "--kernel", action="append", required=True, help="6.1 or 6.12")
    parser.add_argument("-p", "--program", action="append", default=[],
                        help="put it in /usr/bin, with its libraries")
    parser.add_argument("--cpus", type=int, default=2)
    parser.add_argument("--memory", type=int, default=1536, help="in MiB")
    parser.add_argument("--drift", type=float, default=0, help="in ppm, from one guest to the next")
    parser.add_argument("--disk", default="", help="more of -drive: ,throttling.iops-write=100")
    parser.add_argument("--icount", action="store_true",
                        help="an instruction takes 1 ns, whatever the load here; use --cpus 1")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    count = len(options.kernel)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="weft-guest-")))
        files = common_files(folder, options.program, count)
        pairs = [socket.socketpair() for _ in range(count - 1)]
        # The first guest is the hub.
        cables = [[pair[0].fileno() for pair in pairs], *([pair[1].fileno()] for pair in pairs)]
        ports = [free_port() for _ in range(count)]
        guests = []
        for index in range(count):
            guests.append(boot(options, folder, index + 1, ports[index], cables[index], files))
            stack.enter_context(guests[-1])
            stack.callback(guests[-1].kill)
        for number, guest in enumerate(guests, 1):
            await_boot(folder, number, guest)
        path = f"{write_ssh(folder, ports).parent}:{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "WEFT_GUESTS": str(count)}
        status = subprocess.run(options.command, env=environment).returncode
        for number, guest in enumerate(guests, 1):
            if guest.poll() is not None:
                print(f"guest{number} died:", last_words(folder, number), file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
