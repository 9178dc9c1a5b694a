"""A seeded host with every kind of event that the machine follows. It mostly makes sense, so that
scouts get far, and now and then has a mishap that breaks what they assume."""

import random
from dataclasses import dataclass, field

from support.kernel_trace import LTTNG, KernelTrace

PERF = {"domain": "kernel", "tracer_name": "perf", "machine": "x86_64"}
USER_SPACE = {"domain": "ust", "tracer_name": "lttng-ust"}
CLASSES = {
    "power_cpu_idle": "state:u32 cpu_id:u32", "power_cpu_frequency": "state:u32 cpu_id:u32",
    "net_dev_queue": "len:u32", "net_if_receive_skb": "len:u32",
    "net_if_receive_skb_entry": "len:u32",
}
PERF_CLASSES = {
    "sched_process_fork": "parent_pid:s32 child_comm:comm child_pid:s32",
    "task_newtask": "pid:s32 comm:comm clone_flags:u64", "task_rename": "pid:s32 newcomm:comm",
    "cgroup_attach_task": "dst_root:s32 dst_id:u64 pid:s32 dst_path:string",
    "raw_syscalls:sys_enter": "id:s64", "raw_syscalls:sys_exit": "id:s64 ret:s64",
}
CALLS = {"read": 0, "write": 1, "futex": 202, "execve": 59, "poll": 7, "close": 3}
EXECVE_OF_32_BITS = 11
WAKES = [["sched_waking", "sched_wakeup"], ["sched_waking"], ["sched_wakeup"]]
STATES = {"runnable": [0, 256], "blocked": [1, 1, 1, 2], "dead": [16]}


@dataclass(eq=False)
class Thread:
    tid: int
    pid: int
    name: str
    status: str = "blocked"
    call: str | None = None
    cgroup: int = 1
    makes_calls: bool = True


@dataclass
class Cpu:
    number: int
    thread: Thread | None = None
    exits: list = field(default_factory=list)  # of its open interrupts
    is_sticky: bool = False  # it seldom switches


class BusyHost:
    def __init__(self, folder, seed, steps=6000):
        dice = self.dice = random.Random(seed)
        self.is_perf = dice.random() < 0.5
        self.has_interrupts = dice.random() < 0.7
        self.mishap_rate = dice.choice([0, 0.002, 0.02])
        self.context = ("common_pid:s32 common_tgid:s32 cgroup:u64" if self.is_perf
                        else dice.choice(["", "procname:comm"]))
        self.trace = KernelTrace(folder / "kernel", environment=PERF if self.is_perf else LTTNG,
                                 context=self.context, events_per_packet=60)
        for name, fields in {**CLASSES, **(PERF_CLASSES if self.is_perf else {})}.items():
            self.trace.declare(name, fields)
        self.reception_exits = dice.choice([[], ["net_if_receive_skb_exit"] * 3])
        for name in self.reception_exits[:1]:
            self.trace.declare(name, "ret:s32")
        self.wakes = dice.choice([WAKES, WAKES, WAKES[1:2], WAKES[2:]])
        self.program = KernelTrace(folder / "ust", environment=USER_SPACE, events_per_packet=60,
                                   context="vtid:s32 vpid:s32 procname:comm")
        self.program.declare("app:note", "number:u32")
        self.has_program = dice.random() < 0.5
        self.cpus = [Cpu(number, is_sticky=number == 2) for number in range(dice.randint(1, 4))]
        self.threads = [Thread(tid, tid - tid % 2, f"t{tid}", makes_calls=tid != 5)
                        for tid in range(2, 9)]
        self.now_ns = 1000
        self.act_for(steps * 3 // 4)
        if len(self.cpus) > 1 and dice.random() < 0.3:
            self.trace.cover(self.cpus.pop().number, 1000, self.now_ns)
        self.act_for(steps // 4)
        self.trace.finish()
        if self.has_program:
            self.program.finish()
        self.path = folder

    def act_for(self, steps):
        acts = {self.switch: 16, self.wake: 16, self.call: 30, self.interrupt: 10, self.mark: 8,
                self.request: 2, self.power: 3, self.fork: 1.5, self.rename: 0.5, self.move: 0.5,
                self.note: 2, self.mishap: 100 * self.mishap_rate}
        for act in self.dice.choices([*acts], [*acts.values()], k=steps):
            self.now_ns += self.dice.choice([0, 1, 3_000_000])
            cpu = self.dice.choice(self.cpus)
            if cpu.exits and act in (self.switch, self.call, self.fork):
                name, values = cpu.exits.pop()
                self.emit(cpu, name, **values)
            else:
                act(cpu)

    def emit(self, cpu, name, /, **values):
        if self.is_perf and cpu.thread:
            values.update(common_pid=cpu.thread.tid, common_tgid=cpu.thread.pid,
                          cgroup=cpu.thread.cgroup)
        self.trace.emit(cpu.number, self.now_ns, name, **values)

    def some(self, *statuses):
        found = [thread for thread in self.threads if thread.status in statuses]
        return self.dice.choice(found) if found else None

    def switch(self, cpu, entering=None):
        if cpu.is_sticky and cpu.thread and self.dice.random() < 0.98:
            return
        leaving, entering = cpu.thread, entering or self.some("runnable")
        if not leaving and not entering:
            return
        status = "runnable"
        if leaving:
            status = self.dice.choices([*STATES], [3, 8, 0.6 * (len(self.threads) > 5)])[0]
            leaving.status = status
        self.now_ns += 1
        self.emit(cpu, "sched_switch", prev_tid=leaving.tid if leaving else 0,
                  prev_comm=leaving.name if leaving else "swapper",
                  prev_state=self.dice.choice(STATES[status]),
                  next_tid=entering.tid if entering else 0,
                  next_comm=entering.name if entering else "swapper")
        self.now_ns += 1
        if entering:
            entering.status = "running"
        self.threads = [thread for thread in self.threads if thread.status != "dead"]
        cpu.thread = entering

    def wake(self, cpu, target=None):
        thread = self.some("blocked", "running" if self.dice.random() < 0.2 else None)
        if thread:
            target = self.dice.choice(self.cpus).number if target is None else target
            for name in self.dice.choice(self.wakes):
                self.emit(cpu, name, tid=thread.tid, comm=thread.name, target_cpu=target)
            thread.status = "runnable" if thread.status == "blocked" else thread.status

    def emit_call(self, cpu, side, name, number=None, **values):
        if self.is_perf:
            self.emit(cpu, "raw_syscalls:sys_" + side.replace("entry", "enter"),
                      id=number or CALLS[name], **values)
        else:
            self.emit(cpu, f"syscall_{side}_{name}", **values)

    def call(self, cpu, exec_number=None):
        thread = cpu.thread
        if not thread or not thread.makes_calls:
            return
        if not thread.call:
            thread.call = self.dice.choices([*CALLS], [9, 9, 9, 1, 3, 0.1])[0]
            self.emit_call(cpu, "entry", thread.call)
            return
        if thread.call == "execve" and self.dice.random() < 0.8:
            thread.name = f"p{self.dice.randrange(30)}"
            self.emit(cpu, "sched_process_exec", tid=thread.tid, old_tid=thread.tid,
                      filename=f"/bin/{thread.name}x")
        self.emit_call(cpu, "exit", thread.call, exec_number, ret=self.dice.choice([0, 1, -110]))
        thread.call = None

    def interrupt(self, cpu):
        number = self.dice.choice([1, 3, 4])
        if not self.has_interrupts or len(cpu.exits) > 1:
            return
        if cpu.exits or self.dice.random() < 0.5:
            self.emit(cpu, "irq_handler_entry", irq=number, name=f"line{self.dice.randrange(9)}")
            self.emit(cpu, "irq_softirq_raise", vec=number)
            cpu.exits.append(("irq_handler_exit", {"irq": number}))
        else:
            self.emit(cpu, "irq_softirq_entry", vec=number)
            cpu.exits.append(("irq_softirq_exit", {"vec": number}))

    def mark(self, cpu):
        names = [name for name in CLASSES if name.startswith("net")]
        self.emit(cpu, self.dice.choice([*names, "timer_hrtimer_expire_entry",
                                         *["timer_hrtimer_expire_exit"] * 3,
                                         *self.reception_exits, "kmem_mm_page_free"]))

    def note(self, cpu):
        """Its thread may have left the CPU, or be one that the kernel's trace never names."""
        tid = self.dice.choice([cpu.thread.tid if cpu.thread else 2, self.dice.randrange(2, 400)])
        self.program.emit(cpu.number, self.now_ns, "app:note", vtid=tid, vpid=tid, procname="app")

    def request(self, cpu):
        self.emit(cpu, self.dice.choice(["block_rq_issue", "block_rq_complete"]), dev=8,
                  sector=self.dice.choice([8, 16]), nr_sector=8, rwbs=4)

    def power(self, cpu):
        self.emit(cpu, self.dice.choice(["power_cpu_idle", "power_cpu_frequency"]),
                  state=self.dice.randrange(3), cpu_id=self.dice.randrange(5))

    def fork(self, cpu, parent=None, tid=None):
        parent = parent or cpu.thread
        free = sorted({*range(2, 16)} - {thread.tid for thread in self.threads})
        if not parent or not free:
            return
        tid = tid or self.dice.choice(free)
        shares = self.dice.random() < 0.5
        child = Thread(tid, parent.pid if shares else tid, parent.name, call=parent.call,
                       cgroup=parent.cgroup)
        self.threads.append(child)
        if self.dice.random() < 0.1:
            return
        if self.is_perf:
            self.emit(cpu, "task_newtask", pid=tid, comm=child.name, clone_flags=shares << 16)
            self.emit(cpu, "sched_process_fork", parent_pid=parent.tid, child_pid=tid,
                      child_comm=child.name)
        else:
            self.emit(cpu, "sched_process_fork", parent_tid=parent.tid, parent_pid=parent.pid,
                      child_tid=tid, child_pid=child.pid, child_comm=child.name)

    def rename(self, cpu):
        """Only a later event may show the name, or show the old one again."""
        thread, name = self.dice.choice(self.threads), f"n{self.dice.randrange(30)}"
        if self.is_perf:
            self.emit(cpu, "task_rename", pid=thread.tid, newcomm=name)
        thread.name = self.dice.choice([name, thread.name])

    def move(self, cpu):
        thread, cgroup = self.dice.choice(self.threads), self.dice.randrange(1, 4)
        if self.is_perf and self.dice.random() < 0.5:
            self.emit(cpu, "cgroup_attach_task", dst_id=cgroup, dst_path=f"/g{cgroup}",
                      pid=thread.tid)
        thread.cgroup = self.dice.choice([cgroup, thread.cgroup])
        if self.dice.random() < 0.5:
            self.emit(cpu, "sched_migrate_task", tid=thread.tid, dest_cpu=self.dice.randrange(6))
        else:
            self.wake(cpu, target=self.dice.choice([1, 2, 3, 7]))

    def mishap(self, cpu):
        other, roll = self.dice.choice(self.threads), self.dice.randrange(10)
        if roll == 0:
            cpu.thread = self.dice.choice([other, None])
        elif roll == 1:
            self.switch(cpu, other)
        elif roll == 2:
            cpu.exits.clear()
        elif roll == 3:
            self.trace.lose_events(cpu.number, 1, self.now_ns, self.now_ns + 50)
            self.now_ns += 51
            self.emit(cpu, "kmem_mm_page_free")
        elif roll == 4:
            self.fork(cpu, other, self.dice.choice([None, self.dice.choice(self.threads).tid]))
        elif roll == 5 and cpu.thread:
            self.emit(cpu, "sched_process_exec", tid=cpu.thread.pid, old_tid=cpu.thread.tid,
                      filename="/bin/heir")
            cpu.thread.tid = cpu.thread.pid
        elif roll == 6:
            self.emit(cpu, "lttng_statedump_process_state", tid=other.tid, pid=other.pid,
                      name="dumped", type=self.dice.randrange(2), status=5)
        elif roll == 7:
            self.emit_call(cpu, "exit", "close", ret=0)
        elif roll == 8 and cpu.thread and self.dice.random() < 0.2:
            cpu.thread.call = "execve"
            self.emit_call(cpu, "entry", "execve")
            self.call(cpu, EXECVE_OF_32_BITS)
        else:
            self.emit(cpu, "sched_process_exit", tid=other.tid, comm=other.name)
