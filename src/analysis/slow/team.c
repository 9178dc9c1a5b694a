/* What the ranks of a team tell each other. Each has a stretch of the hosts, so the order of the
 * ranks is the order in which one process would meet their spans. */
#include <stddef.h>

#include "analysis/slow/slow.h"
#include "base/error.h"
#include "table/histogram.h"
#include "trace/set.h"

enum weft_status weft_slow_take_hosts(struct weft_slow *slow, struct weft_error **error)
{
    const struct weft_traces *traces = slow->traces;
    slow->end_host = traces->hosts.count;
    if (!slow->team) {
        return WEFT_OK;
    }
    uint64_t *weights = calloc(traces->hosts.count + 1, sizeof *weights);
    if (!weights) {
        return weft_fail_memory(error);
    }
    uint64_t total = 0;
    for (size_t i = 0; i < traces->traces.count; i++) {
        const uint64_t weight = weft_trace_packet_count(traces->traces.items[i]) + 1;
        weights[traces->traces.items[i]->host->index] += weight;
        total += weight;
    }
    slow->end_host = 0;
    uint64_t before = 0;
    for (size_t i = 0; i < traces->hosts.count; before += weights[i++]) {
        const uint64_t rank =
            (before + weights[i] / 2) * slow->team->rank_count / MAXIMUM(total, 1);
        slow->first_host += rank < slow->team->rank;
        slow->end_host += rank <= slow->team->rank;
    }
    free(weights);
    return WEFT_OK;
}

static void wire_kind(struct wire *wire, struct kind *kind)
{
    weft_wire_text(wire, &kind->name);
    weft_wire_text(wire, &kind->command);
    WIRE(wire, kind->listed);
}

enum weft_status weft_slow_share_kinds(struct weft_slow *slow, struct weft_error **error)
{
    struct wire wire = {0};
    for (size_t i = 0; i < slow->kinds.by_number.count; i++) {
        wire_kind(&wire, weft_slow_kind_at(slow, i));
    }
    weft_intern_release(&slow->kinds);
    slow->kinds = (struct intern_set){0};
    const enum weft_status status = weft_wire_share(&wire, slow->team, TO_ALL, error);
    while (status == WEFT_OK && weft_wire_has_more(&wire)) {
        struct kind told = {0};
        wire_kind(&wire, &told);
        struct kind *kind = weft_slow_kind_named(slow, told.name, told.command);
        if (kind) {
            kind->listed += told.listed;
        }
    }
    weft_buffer_release(&wire.buffer);
    slow->kind_count = slow->kinds.by_number.count;
    return status == WEFT_OK && slow->out_of_memory ? weft_fail_memory(error) : status;
}

static bool take_durations(struct weft_slow *slow, struct wire *wire)
{
    size_t index = 0;
    struct weft_histogram told;
    WIRE(wire, index);
    WIRE(wire, told);
    struct kind *kind = weft_slow_kind_at(slow, index);
    kind->durations = kind->durations ? kind->durations : weft_histogram_create();
    told.slots = calloc(told.capacity + 1, sizeof *told.slots);
    if (told.slots) {
        weft_wire_bytes(wire, told.slots, told.capacity * sizeof *told.slots);
    }
    const bool fits = kind->durations && told.slots && weft_histogram_merge(kind->durations, &told);
    free(told.slots);
    return fits;
}

enum weft_status weft_slow_share_durations(struct weft_slow *slow, struct weft_error **error)
{
    if (!slow->team) {
        return WEFT_OK;
    }
    struct wire wire = {0};
    for (size_t i = 0; i < slow->kind_count; i++) {
        struct kind *kind = weft_slow_kind_at(slow, i);
        if (kind->durations) {
            WIRE(&wire, i);
            WIRE(&wire, *kind->durations);
            weft_wire_bytes(&wire, kind->durations->slots,
                            kind->durations->capacity * sizeof *kind->durations->slots);
            weft_histogram_destroy(kind->durations);
            kind->durations = NULL;
        }
    }
    enum weft_status status = weft_wire_share(&wire, slow->team, TO_ALL, error);
    while (status == WEFT_OK && weft_wire_has_more(&wire)) {
        status = take_durations(slow, &wire) ? WEFT_OK : weft_fail_memory(error);
    }
    weft_buffer_release(&wire.buffer);
    return status;
}

enum weft_status weft_slow_sum(struct weft_slow *slow, size_t offset, size_t bytes,
                               enum summed summed, struct weft_error **error)
{
    if (!slow->team) {
        return WEFT_OK;
    }
    struct wire wire = {0};
    for (size_t i = 0; i < slow->kind_count; i++) {
        char *figures = (char *)weft_slow_kind_at(slow, i) + offset;
        weft_wire_bytes(&wire, figures, bytes);
        memset(figures, 0, bytes);
    }
    const enum weft_status status = weft_wire_share(&wire, slow->team, TO_ALL, error);
    const uint32_t count = summed == OF_ALL_RANKS ? slow->team->rank_count : slow->team->rank;
    for (size_t i = 0; status == WEFT_OK && i < count * slow->kind_count; i++) {
        uint64_t *sums = (void *)((char *)weft_slow_kind_at(slow, i % slow->kind_count) + offset);
        for (size_t k = 0; k < bytes / sizeof *sums; k++) {
            uint64_t figure = 0;
            WIRE(&wire, figure);
            sums[k] += figure;
        }
    }
    weft_buffer_release(&wire.buffer);
    return status;
}

static void wire_host(struct weft_slow *slow, struct wire *wire, const struct weft_host **host)
{
    size_t index = *host ? (*host)->index : SIZE_MAX;
    WIRE(wire, index);
    *host = weft_traces_host(slow->traces, index);
}

static void wire_kept_text(struct weft_slow *slow, struct wire *wire, const char **text)
{
    weft_wire_text(wire, text);
    *text = wire->is_shared ? weft_slow_keep(slow, *text) : *text;
}

/* All that the tables read. */
static void wire_pick(struct weft_slow *slow, struct wire *wire, struct pick *pick)
{
    struct account *account = &pick->account;
    size_t kind = pick->kind ? pick->kind->number : 0;
    WIRE(wire, kind);
    pick->kind = weft_slow_kind_at(slow, kind);
    wire_host(slow, wire, &pick->host);
    wire_host(slow, wire, &pick->path.host);
    wire_host(slow, wire, &account->by_host);
    wire_kept_text(slow, wire, &pick->key.text);
    for (size_t i = 0; i < COUNT_OF(account->texts); i++) {
        wire_kept_text(slow, wire, &account->texts[i]);
    }
    WIRE(wire, pick->tid);
    WIRE(wire, pick->path.tid);
    WIRE(wire, pick->path.window);
    WIRE(wire, pick->key.kind);
    WIRE(wire, pick->key.integer);
    WIRE(wire, pick->ns);
    WIRE(wire, pick->cause);
    WIRE(wire, pick->excess_ns);
    WIRE(wire, account->by_tid);
    WIRE(wire, account->by_pid);
    WIRE(wire, account->lacks_name);
    WIRE(wire, account->by_lacks_name);
}

enum weft_status weft_slow_gather_picks(struct weft_slow *slow, struct weft_error **error)
{
    if (!slow->team) {
        return WEFT_OK;
    }
    struct wire wire = {0};
    for (size_t i = 0; i < slow->picks.count; i++) {
        if (slow->picks.items[i].is_slow) {
            wire_pick(slow, &wire, &slow->picks.items[i]);
        }
    }
    slow->picks.count = slow->slow.count = 0;
    const enum weft_status status = weft_wire_share(&wire, slow->team, TO_LEADER, error);
    while (status == WEFT_OK && weft_wire_has_more(&wire)) {
        struct pick pick = {.serial = slow->picks.count, .is_slow = true};
        wire_pick(slow, &wire, &pick);
        slow->out_of_memory |= !VECTOR_PUSH(&slow->picks, pick);
    }
    weft_buffer_release(&wire.buffer);
    TRY(status);
    TRY(weft_slow_order_picks(slow, error));
    return weft_result_gather(slow->result, slow->team, error);
}
