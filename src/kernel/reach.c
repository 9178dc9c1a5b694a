/* How far each handler reaches into the state. One that is not listed may reach anything. */
#include "kernel/notes.h"
#include "kernel/scout.h"
#include "trace/set.h"

static const struct {
    role_handler *handle;
    enum reach reach;
} reaches[] = {
    {NULL, REACH_NOTHING},
    {weft_on_syscall_entry, REACH_CALL},
    {weft_on_syscall_exit, REACH_CALL},
    {weft_on_switch, REACH_SWITCH},
    {weft_on_waking, REACH_WAKE},
    {weft_on_wakeup, REACH_WAKE},
    {weft_on_migration, REACH_MIGRATION},
    {weft_on_handler_entry, REACH_STACK},
    {weft_on_handler_exit, REACH_STACK},
    {weft_on_vector_entry, REACH_STACK},
    {weft_on_vector_exit, REACH_STACK},
    {weft_on_softirq_raise, REACH_RAISE},
    {weft_on_softirq_entry, REACH_SOFTIRQ},
    {weft_on_softirq_exit, REACH_STACK},
    {weft_on_timer_entry, REACH_STACK},
    {weft_on_timer_exit, REACH_STACK},
    {weft_on_reception_entry, REACH_RECEPTION},
    {weft_on_reception_exit, REACH_STACK},
    {weft_on_packet_received, REACH_STACK},
    {weft_on_packet_sent, REACH_NOTHING},
    {weft_on_request_issue, REACH_REQUEST},
    {weft_on_request_requeue, REACH_REQUEST},
    {weft_on_request_complete, REACH_REQUEST},
    {weft_on_frequency, REACH_POWER},
    {weft_on_idle_state, REACH_POWER},
    {weft_on_fork, REACH_BIRTH},
    {weft_on_new_task, REACH_BIRTH},
    {weft_on_perf_fork, REACH_BIRTH},
    {weft_on_exec, REACH_EXEC},
    {weft_on_rename, REACH_RENAME},
    {weft_on_cgroup_attach, REACH_CGROUP},
    {weft_on_cgroup_name, REACH_LABELS},
    {weft_on_saved_cgroup, REACH_LABELS},
    {weft_on_namespace_dump, REACH_LABELS},
    {weft_on_file_dump, REACH_LABELS},
    {weft_on_disk_dump, REACH_LABELS},
    {weft_on_map, REACH_LABELS},
};

enum reach weft_binding_reach(const struct binding *binding)
{
    if (weft_binding_own_handler(binding) == weft_on_switch &&
        !(binding->fields[SWITCH_PREV_TID] && binding->fields[SWITCH_NEXT_TID])) {
        return REACH_ANYTHING;
    }
    for (size_t i = 0; i < COUNT_OF(reaches); i++) {
        if (reaches[i].handle == weft_binding_own_handler(binding)) {
            return reaches[i].reach;
        }
    }
    return REACH_ANYTHING;
}

int64_t weft_birth_tid(const struct binding *binding, const struct weft_event *event)
{
    _Static_assert((int)FORK_CHILD_TID == NEW_TASK_TID && (int)FORK_CHILD_TID == PERF_FORK_TID,
                   "each kind of birth names its child first");
    return weft_event_integer(event, binding->fields[FORK_CHILD_TID], -1);
}

int64_t weft_birth_parent_tid(const struct binding *binding, const struct weft_event *event)
{
    const struct weft_field *field = binding->context_tid;
    if (weft_binding_own_handler(binding) != weft_on_new_task) {
        field = binding->fields[weft_binding_own_handler(binding) == weft_on_fork
                                    ? (int)FORK_PARENT_TID
                                    : (int)PERF_FORK_PARENT_TID];
    }
    return weft_event_integer(event, field, -1);
}

bool weft_state_can_be_scouted(const struct weft_state *state)
{
    bool can =
        state->recording.has_switches && !state->recording.is_rtos && !state->recording.is_partial;
    for (size_t i = 0; can && i < state->traces->streams.count; i++) {
        const struct stream *stream = state->traces->streams.items[i];
        can =
            stream->trace->host != state->host || stream->is_seekable || stream->packets.count == 0;
    }
    return can;
}
