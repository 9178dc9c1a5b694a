"""A small run of each main job. `{name}` stands for an input that conftest.py builds."""

TABLES = {
    "report": "report {hosts}",
    "info": "info --events {kernel}",
    "count": "count --format json {kernel}",
    "print": "print {hosts}",
    "print-ctf2": "print {ctf2}",
    "print-filtered": "print --format jsonl --begin +100ns --filter state.tid==7||ret>0 {kernel}",
    "print-threads": "print -j 3 {hosts}",
    "salvage": "print --salvage {damaged}",
    "sync": "sync --format json {messages}",
    "sync-traces": "sync {cluster}",
    "missing": "count {missing}",
    "repeats": "print {repeats}",
    "capture": "print {capture}",
    "perf": "top {perf}",
    "saved-state": "print {recorded}",
    "text": "spans --salvage {text}",
    "trace.dat": "print --salvage {cut_dat}",
    "stats": "stats --by cpu,thread,mode,submode,event --format csv {kernel}",
    "top": "top --clocks {clocks} {hosts}",
    "top-threads": "top -j 3 {hosts}",
    "cpus": "cpus {kernel}",
    "syscalls": "syscalls {kernel}",
    "sched": "sched {kernel}",
    "irq": "irq {kernel}",
    "io": "io --by file {kernel}",
    "memory": "memory {kernel}",
    "spans": "spans --begin-event syscall_entry_read --end-event syscall_exit_read {kernel}",
    "diff": "diff --all --format table {kernel} {kernel}",
    "drawing": "spans --worst 2 {drawing}",
    "tasks": "tasks --all {kernel}",
    "flame": "flame --format svg {profile}",
    "flame-wall": "flame --time wall --by thread --format pprof {drawing}",
    "flame-path": "flame --time path --tid 7 --format folded {kernel}",
    "plugin": "wakeups --plugin {plugin} {kernel}",
    "merge": "merge {partial}",
    "slow": "slow --above 5ms {shop}",
    "locks": "locks {shop}",
    "why": "why --thread 7 {kernel}",
    "help": "help stats",
    "manual": "manual sync",
    "completion": "completion",
    "version": "version",
}

# These cannot write to standard output.
FILES = {
    "partial": "top --partial {kernel}",
    "rtems": "rtems {capture}",
    "view": "view {kernel}",
    "cut": "convert --to ctf --begin +100ns --end +400ns {kernel}",
    **{f"to-{kind}": f"convert --to {kind} {{kernel}}"
       for kind in ("ctf", "ctf2", "perfetto", "jsonl", "csv", "parquet")},
}

JOBS = {**TABLES, **FILES}


def job_output(job, folder):
    """The options that make the job write into an empty folder."""
    return ["-o", folder if job == "rtems" else folder / "out.html"]


def contents(folder):
    """Everything under `folder`, hidden names and empty folders included."""
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
            for path in folder.rglob("*")}
