// The states of CPUs and threads, in the order of enum shown_state.

export const State = {
  unknown: 0,
  user: 1,
  syscall: 2,
  trap: 3,
  irq: 4,
  softirq: 5,
  kernel: 6,
  running: 7,
  idle: 8,
  preempted: 9,
  woken: 10,
  new: 11,
  blocked: 12,
  uninterruptible: 13,
};

export const STATE_NAMES = [
  "Unknown",
  "User",
  "System call",
  "Trap",
  "IRQ",
  "Softirq",
  "Kernel thread",
  "Running",
  "Idle",
  "Preempted",
  "Woken",
  "New",
  "Blocked",
  "Uninterruptible",
];

/** @param {number} state */
export function isWait(state) {
  return state >= State.preempted;
}

/**
 * The state whose colour a segment of a critical path takes, or the cause of a slow span.
 * @param {Pick<PathStep, "state">} step
 */
export function stateOfStep(step) {
  /** @type {Record<string, number>} */
  const states = {
    running: State.user,
    preempted: State.preempted,
    woken: State.woken,
    timer: State.kernel,
    disk: State.uninterruptible,
    network: State.syscall,
    interrupt: State.irq,
    lock: State.softirq,
    throttled: State.running,
  };
  return states[step.state] ?? State.unknown;
}
