"""Short scenes that chance seldom plays, each aimed at one thing that a scout must not assume.
They are repeated with new threads, so that some round has no border in it."""

from history.busy_host import CLASSES, EXECVE_OF_32_BITS, PERF, PERF_CLASSES
from kernel.script import ASLEEP, PREEMPTED, Script

CPU_OF_TASK_RECORDS, NO_CPU = 3, 2**32 - 1


class Stage(Script):
    """Keeps the time, and who runs where. `a`, `b` and `c` are the threads of the round."""

    def __init__(self, folder, is_perf=False, now_ns=1000):
        options = {"environment": PERF, "context": "common_pid:s32 common_tgid:s32"}
        super().__init__(folder, events_per_packet=200, **(options if is_perf else {}))
        classes = {**PERF_CLASSES, "perf_comm": "tid:s32"} if is_perf else {
            **CLASSES, "lock_contention_begin": "lock_addr:u64 flags:u32"}
        for name, fields in classes.items():
            self.declare(name, fields)
        self.is_perf, self.now_ns, self.running = is_perf, now_ns, {}
        self.a, self.b, self.c = 10, 11, 12

    def say(self, cpu, name, /, **values):
        self.now_ns += 1_000_000
        if self.is_perf:
            tid = self.running.get(cpu, 0)
            values = {"common_pid": tid, "common_tgid": tid, **values}
        self.emit(cpu, self.now_ns, name, **values)

    def run(self, cpu, *tids, state=ASLEEP, **values):
        for tid in tids:
            leaving = self.running.get(cpu, 0)
            self.say(cpu, "sched_switch", prev_tid=leaving, prev_comm=self.name(leaving),
                     prev_state=state, next_tid=tid, next_comm=self.name(tid), **values)
            self.running[cpu] = tid

    def rouse(self, cpu, tid, target_cpu=0):
        self.say(cpu, "sched_waking", tid=tid, comm=self.name(tid), target_cpu=target_cpu)

    def enter(self, cpu, number):
        self.say(cpu, "raw_syscalls:sys_enter", id=number)

    def calls(self, cpu, *numbers):
        for number in numbers:
            self.enter(cpu, number)
            self.say(cpu, "raw_syscalls:sys_exit", id=number)

    def bear(self, cpu, parent, child):
        self.say(cpu, "sched_process_fork", parent_tid=parent, child_tid=child,
                 child_comm=self.name(child))

    def dump_kernel_thread(self, tid):
        self.say(1, "lttng_statedump_process_state", tid=tid, pid=tid, type=1)

    def rest(self, count=12):
        """Lets a border come before the scene's threads move again."""
        self.run(2, *[2, 0] * count)

    def play(self, scene, rounds=12):
        for _ in range(rounds):
            self.a, self.b, self.c = self.a + 3, self.b + 3, self.c + 3
            self.run(0, self.a, self.b, self.a, 0)
            self.run(1, self.c, 0)
            scene(self)
            self.rest()
            for cpu in 0, 1:
                self.run(cpu, *[0] * bool(self.running[cpu]))
        return self


def process_is_shown_late(stage):
    stage.run(0, stage.a + 1000, 0, stage.a + 1000, 0, common_tgid=-1)
    stage.run(0, stage.a + 1000, 0)


def thread_comes_before_it_has_left(stage):
    stage.run(0, stage.a)
    stage.run(1, stage.a)
    stage.run(0, 0)


def softirq_is_suspended_while_its_thread_runs_elsewhere(stage):
    stage.run(0, stage.a)
    stage.say(0, "irq_softirq_entry", vec=1)
    stage.run(1, stage.a)
    stage.run(0, 0)
    stage.rest(40)
    stage.run(0, stage.b, 0)
    stage.run(1, stage.a, stage.b)


def early_wake_is_all_that_happens_in_a_run(stage):
    stage.run(0, stage.a + 1000)
    stage.rouse(1, stage.a + 1000)
    stage.run(0, stage.b + 1000)


def parent_has_left_its_cpu(stage):
    stage.run(0, stage.a)
    stage.say(0, "syscall_entry_read")
    stage.say(0, "syscall_entry_write")
    stage.run(0, 0)
    stage.bear(1, stage.a, stage.a + 1000)


def tid_of_a_sleeper_is_taken(stage):
    stage.bear(1, stage.c, stage.a)
    stage.rouse(1, stage.a)


def dump_shows_a_running_kernel_thread(stage):
    stage.run(0, stage.a)
    stage.dump_kernel_thread(stage.a)


def kernel_thread_executes(stage):
    stage.say(1, "syscall_exit_read")
    stage.dump_kernel_thread(stage.a)
    stage.rest()
    stage.run(0, stage.a, 0, stage.a, 0, stage.a)
    stage.say(0, "sched_process_exec", tid=stage.a, old_tid=stage.a, filename="/sbin/helper")


def switch_names_no_thread(stage):
    stage.run(0, -1)
    stage.say(0, "syscall_entry_read")
    stage.rouse(0, stage.a)


def event_has_no_cpu(stage):
    stage.say(NO_CPU, "syscall_entry_read")


def sleeps_in_user_mode_end_in_a_contradiction(stage):
    stage.run(0, stage.a)
    stage.say(0, "syscall_exit_read")
    stage.rest()
    stage.run(0, 0, stage.a, 0, stage.a, 0, stage.a)
    stage.running[0] = stage.b
    stage.run(0, 0)


def reception_has_no_end(stage):
    stage.run(0, stage.a)
    stage.say(0, "syscall_entry_write")
    stage.rest()
    stage.run(0, stage.b, stage.a, state=PREEMPTED)
    stage.run(1, stage.c, 0)
    stage.say(0, "net_if_receive_skb_entry")
    stage.rouse(0, stage.c)


def hole_begins_within_a_loss(stage):
    stage.say(0, "syscall_exit_read")
    stage.cut_packet(4, stage.now_ns)
    stage._last_packet(4).discarded_events += 1
    stage.say(4, "sched_migrate_task")
    stage.rest()
    stage.run(0, stage.a, 0, stage.a, 0)
    stage.say(4, "sched_migrate_task")
    stage.run(0, stage.a)
    stage.rest()
    stage.cut_packet(4, stage.now_ns)


def idle_cpu_makes_a_new_call(stage):
    stage.rest()
    stage.enter(1, stage.a)
    stage.rest()
    stage.run(0, stage.a)
    stage.calls(0, 0, stage.a, 0, stage.b)


def thread_goes_where_only_tasks_are_recorded(stage):
    stage.say(CPU_OF_TASK_RECORDS, "perf_comm")
    stage.rouse(1, stage.a, CPU_OF_TASK_RECORDS)


def program_of_32_bits_starts(stage):
    if stage.a > 30:
        stage.run(0, stage.a)
        stage.enter(0, 59)
        stage.rest(40)
        stage.say(0, "raw_syscalls:sys_exit", id=EXECVE_OF_32_BITS)
        stage.calls(0, 3, 4, 5)


def loss_is_met_at_an_event_that_only_locks_reads(stage):
    stage.run(0, stage.a)
    stage.lose_events(0, 1, stage.now_ns + 10, stage.now_ns + 20)
    stage.say(1, "lock_contention_begin")
    stage.rest(2)
    stage.run(0, stage.b, stage.a)


OF_LTTNG = [thread_comes_before_it_has_left, early_wake_is_all_that_happens_in_a_run,
            parent_has_left_its_cpu, tid_of_a_sleeper_is_taken, dump_shows_a_running_kernel_thread,
            kernel_thread_executes, switch_names_no_thread, event_has_no_cpu,
            sleeps_in_user_mode_end_in_a_contradiction, reception_has_no_end,
            hole_begins_within_a_loss, softirq_is_suspended_while_its_thread_runs_elsewhere]
OF_PERF = [process_is_shown_late, idle_cpu_makes_a_new_call,
           thread_goes_where_only_tasks_are_recorded, program_of_32_bits_starts]


def write_scene(folder, scene):
    return Stage(folder, scene in OF_PERF).play(scene).finish()


def write_late_wake_of_second_session(folder):
    """The first session's end has marked CPU 0, and CPU 1 ends early in the second."""
    first = Stage(folder / "first").play(Stage.rest, 1)
    first.finish()
    stage = Stage(folder / "second", now_ns=2 * first.now_ns).play(Stage.rest, 1)
    stage.cover(1, 2 * first.now_ns, stage.now_ns)
    stage.rest(100)
    stage.run(0, *[stage.a, 0] * 4)
    stage.rouse(2, stage.a)
    stage.rest(100)
    stage.finish()
    return folder
