/* From the pieces of a slow span to its cause, function and culprit.
 *
 * Each is whatever has most time among what the one before leaves. Causes and functions first lose
 * the time that a typical span spends in them.
 */
#include <string.h>

#include "analysis/slow/slow.h"
#include "base/error.h"
#include "trace/set.h"

/* Some of a piece's time, at one site. */
struct share {
    const struct piece *piece;
    const struct site *site;
    uint64_t ns;
    const void *key; /* that it is being ranked by */
    size_t serial;
};

struct blaming {
    struct weft_slow *slow;
    VECTOR(const struct piece *) pieces;
    VECTOR(struct share) shares;
};

static uint64_t beyond(uint64_t ns, uint64_t typical_sum_ns, const struct kind *kind)
{
    return ns - MINIMUM(ns, typical_sum_ns / MAXIMUM(kind->typical_count, 1));
}

void weft_slow_settle_cause(struct weft_slow *slow, struct pick *pick)
{
    struct kind *kind = pick->kind;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const uint64_t excess_ns = beyond(pick->ns[cause], kind->typical_ns[cause], kind);
        if (excess_ns > pick->excess_ns ||
            (excess_ns == pick->excess_ns && pick->ns[cause] > pick->ns[pick->cause])) {
            pick->cause = cause;
            pick->excess_ns = excess_ns;
        }
    }
    kind->main_cause_counts[pick->cause]++;
    size_t kept = pick->first_piece;
    for (size_t i = kept; i < slow->pieces.count; i++) {
        slow->pieces.items[kept] = slow->pieces.items[i];
        kept += slow->pieces.items[i].cause == pick->cause;
    }
    slow->pieces.count = kept;
    pick->piece_count = kept - pick->first_piece;
}

static void want_stacks(struct weft_slow *slow, const struct piece *piece,
                        const struct place *place)
{
    if (!place->host) {
        return;
    }
    struct sites *sites = &weft_slow_survey(slow, place->host)->sites;
    const bool is_on_cpu = place->left_ns == WEFT_TIME_UNKNOWN;
    weft_sites_want(sites, place->tid, is_on_cpu ? WEFT_CAPTURE_SAMPLE : WEFT_CAPTURE_SWITCH,
                    is_on_cpu ? piece->window : weft_instant(place->left_ns));
    if (place->waking_ns != WEFT_TIME_UNKNOWN) {
        weft_sites_want(sites, place->tid, WEFT_CAPTURE_WAKING, weft_instant(place->waking_ns));
    }
}

static void add_share(struct blaming *blaming, const struct piece *piece, const struct place *place,
                      const struct weft_stack *stack, int64_t time_ns, uint64_t ns)
{
    struct survey *survey = weft_slow_survey(blaming->slow, place->host);
    const struct nest *nest =
        weft_stack_function(stack) ? NULL : weft_survey_nest_at(survey, place->tid, time_ns);
    const struct share share = {piece, weft_sites_site(&survey->sites, stack, nest), ns, NULL,
                                blaming->shares.count};
    blaming->slow->out_of_memory |= !VECTOR_PUSH(&blaming->shares, share);
}

/* A thread that ran between samples was in its open spans, and a holder where it let go. */
static void share_unsampled(struct blaming *blaming, const struct piece *piece,
                            const struct place *place)
{
    const struct survey *survey = weft_slow_survey(blaming->slow, place->host);
    const struct weft_stack *stack =
        weft_sites_stack_at(&survey->sites, place->tid, WEFT_CAPTURE_WAKING, place->waking_ns);
    const double scale = (double)piece->ns / (double)weft_length_ns(piece->window);
    struct weft_window rest = piece->window;
    while (rest.begin_ns < rest.end_ns) {
        struct weft_window span;
        struct label label;
        struct weft_window part = rest;
        if (weft_survey_find(survey, place->tid, NOTE_NEST, rest, &span, &label)) {
            part.end_ns =
                span.begin_ns > rest.begin_ns ? span.begin_ns : MINIMUM(span.end_ns, rest.end_ns);
        }
        const double ns = scale * (double)weft_length_ns(part);
        add_share(blaming, piece, place, stack, part.begin_ns,
                  ns < (double)piece->ns ? (uint64_t)ns : piece->ns);
        rest.begin_ns = part.end_ns;
    }
}

static const struct sighting_of_stack *samples_of(const struct blaming *blaming,
                                                  const struct piece *piece,
                                                  const struct place *place, size_t *count)
{
    return weft_sites_find(&weft_slow_survey(blaming->slow, place->host)->sites, place->tid,
                           WEFT_CAPTURE_SAMPLE, piece->window, count);
}

/* Shares out the pieces at hand, by where their own thread or their culprit was. Runs are often
 * shorter than the time between samples, so all the samples share all the time on a CPU. */
static void share_out(struct blaming *blaming, bool is_of_culprit)
{
    uint64_t running_ns = 0;
    size_t sample_count = 0;
    blaming->shares.count = 0;
    for (size_t i = 0; i < blaming->pieces.count; i++) {
        const struct piece *piece = blaming->pieces.items[i];
        const struct place *place = is_of_culprit ? &piece->by : &piece->own;
        size_t count = 0;
        if (place->left_ns == WEFT_TIME_UNKNOWN) {
            (void)samples_of(blaming, piece, place, &count);
            running_ns += piece->ns;
            sample_count += count;
        }
    }
    for (size_t i = 0; i < blaming->pieces.count; i++) {
        const struct piece *piece = blaming->pieces.items[i];
        const struct place *place = is_of_culprit ? &piece->by : &piece->own;
        const struct sites *sites = &weft_slow_survey(blaming->slow, place->host)->sites;
        size_t count = 0;
        const struct sighting_of_stack *samples = samples_of(blaming, piece, place, &count);
        if (place->left_ns != WEFT_TIME_UNKNOWN) {
            add_share(blaming, piece, place,
                      weft_sites_stack_at(sites, place->tid, WEFT_CAPTURE_SWITCH, place->left_ns),
                      piece->window.begin_ns, piece->ns);
        } else if (sample_count == 0) {
            share_unsampled(blaming, piece, place);
        } else {
            for (size_t k = 0; k < count; k++) {
                add_share(blaming, piece, place, samples[k].stack, samples[k].when.begin_ns,
                          running_ns / sample_count);
            }
        }
    }
}

static int compare_shares(const void *left, const void *right)
{
    const struct share *a = left;
    const struct share *b = right;
    return a->key != b->key ? COMPARE((uintptr_t)a->key, (uintptr_t)b->key)
                            : COMPARE(a->serial, b->serial);
}

enum ranking {
    BY_FUNCTION,
    BY_SITE,
    BY_CULPRIT,
    BY_DETAIL,
    BY_BEHIND,
    BY_SYSCALL,
};

static const void *key_of(struct weft_slow *slow, const struct share *share, enum ranking ranking)
{
    const struct piece *piece = share->piece;
    switch (ranking) {
    case BY_FUNCTION:
        return weft_slow_keep(slow, share->site->function);
    case BY_SITE:
        return share->site;
    case BY_CULPRIT:
        return piece->by.thread;
    case BY_DETAIL:
        return piece->detail;
    case BY_BEHIND:
        return piece->behind;
    default:
        return piece->syscall;
    }
}

/* Keeps the shares of the key with most time, in their order; of equals, the one met first. With a
 * pick, that is the time beyond a typical span's. */
static void keep_greatest(struct blaming *blaming, enum ranking ranking, const struct pick *pick)
{
    struct share *shares = blaming->shares.items;
    for (size_t i = 0; i < blaming->shares.count; i++) {
        shares[i].key = key_of(blaming->slow, &shares[i], ranking);
    }
    VECTOR_SORT(&blaming->shares, compare_shares);
    size_t best = 0;
    size_t best_count = 0;
    uint64_t best_ns = 0;
    for (size_t first = 0, end = 0; first < blaming->shares.count; first = end) {
        uint64_t ns = 0;
        for (; end < blaming->shares.count && shares[end].key == shares[first].key; end++) {
            ns += shares[end].ns;
        }
        const uint64_t *typical_ns = pick
                                         ? weft_map_get(&pick->kind->typical_functions[pick->cause],
                                                        (uintptr_t)shares[first].key)
                                         : NULL;
        ns = typical_ns ? beyond(ns, *typical_ns, pick->kind) : ns;
        if (first == 0 || ns > best_ns ||
            (ns == best_ns && shares[first].serial < shares[best].serial)) {
            best = first;
            best_count = end - first;
            best_ns = ns;
        }
    }
    if (best > 0) {
        memmove(shares, shares + best, best_count * sizeof *shares);
    }
    blaming->shares.count = best_count;
}

static void take_pieces(struct blaming *blaming, const struct pick *pick, enum cause cause)
{
    blaming->pieces.count = 0;
    for (size_t i = 0; i < pick->piece_count; i++) {
        const struct piece *piece = &blaming->slow->pieces.items[pick->first_piece + i];
        blaming->slow->out_of_memory |=
            piece->cause == cause && !VECTOR_PUSH(&blaming->pieces, piece);
    }
}

/* Some of a typical span's time. */
struct usage {
    size_t kind;
    enum cause cause;
    const char *function;
    uint64_t ns;
};

static void wire_usage(struct wire *wire, struct usage *usage)
{
    WIRE(wire, usage->kind);
    WIRE(wire, usage->cause);
    weft_wire_text(wire, &usage->function);
    WIRE(wire, usage->ns);
}

static void add_usage(struct weft_slow *slow, const struct usage *usage)
{
    struct map *functions = &weft_slow_kind_at(slow, usage->kind)->typical_functions[usage->cause];
    const uintptr_t key = (uintptr_t)weft_slow_keep(slow, usage->function);
    uint64_t *ns = weft_map_get(functions, key);
    if (ns || ((ns = ARENA_NEW(&slow->arena, uint64_t)) && weft_map_put(functions, key, ns))) {
        *ns += usage->ns;
    } else {
        slow->out_of_memory = true;
    }
}

static void write_usages(struct blaming *blaming, const struct pick *pick, enum cause cause,
                         struct wire *wire)
{
    take_pieces(blaming, pick, cause);
    share_out(blaming, false);
    for (size_t i = 0; i < blaming->shares.count; i++) {
        const struct share *share = &blaming->shares.items[i];
        wire_usage(wire,
                   &(struct usage){pick->kind->number, cause, share->site->function, share->ns});
    }
}

static enum weft_status learn_typical(struct blaming *blaming, struct weft_error **error)
{
    struct weft_slow *slow = blaming->slow;
    struct wire wire = {0};
    for (size_t i = 0; i < slow->picks.count; i++) {
        const struct pick *pick = &slow->picks.items[i];
        for (enum cause cause = 0; !pick->is_slow && cause < CAUSE_COUNT; cause++) {
            if (pick->kind->main_cause_counts[cause] > 0) {
                write_usages(blaming, pick, cause, &wire);
            }
        }
    }
    const enum weft_status status = weft_wire_share(&wire, slow->team, TO_ALL, error);
    while (status == WEFT_OK && weft_wire_has_more(&wire)) {
        struct usage usage = {0};
        wire_usage(&wire, &usage);
        add_usage(slow, &usage);
    }
    weft_buffer_release(&wire.buffer);
    return status;
}

static void account_for_piece(struct pick *pick, const struct piece *piece)
{
    struct account *account = &pick->account;
    const struct weft_thread *by = piece->by.thread;
    const bool has_one_thread = pick->host == pick->path.host && pick->tid == pick->path.tid;
    pick->piece = piece;
    account->texts[TEXT_THREAD] =
        has_one_thread && piece->own.thread ? piece->own.thread->name : NULL;
    account->texts[TEXT_BY_CGROUP] = piece->cgroup;
    account->texts[TEXT_SYSCALL] = piece->syscall;
    account->texts[TEXT_DETAIL] = piece->detail;
    account->texts[TEXT_BEHIND] = piece->behind;
    if (by) {
        account->texts[TEXT_BY_THREAD] = by->name;
        account->by_host = piece->by.host;
        account->by_tid = by->tid;
        account->by_pid = by->pid;
    }
}

/* Why the kernel put a thread to sleep to slow it down; NULL if its stack shows no such thing. */
static const char *brake_at(const struct weft_slow *slow, const struct place *place)
{
    static const char *const brakes[][2] = {
        {"balance_dirty_pages", "too many dirty pages"},
        {"mem_cgroup_handle_over_high", "over its cgroup's memory.high"},
        {"reclaim_throttle", "short of memory"},
        {"congestion_wait", "short of memory"},
        {"blkcg_maybe_throttle", "over its cgroup's share of a disk"},
    };
    const struct weft_stack *stack =
        weft_sites_stack_at(&weft_slow_survey(slow, place->host)->sites, place->tid,
                            WEFT_CAPTURE_SWITCH, place->left_ns);
    for (size_t left = stack ? stack->frame_count : 0;
         left > 0 && stack->frames[left - 1]->origin == WEFT_FRAME_KERNEL; left--) {
        for (size_t i = 0; i < COUNT_OF(brakes); i++) {
            if (strstr(stack->frames[left - 1]->name, brakes[i][0])) {
                return brakes[i][1];
            }
        }
    }
    return NULL;
}

static const char *brake_of(const struct weft_slow *slow, const struct piece *piece)
{
    return piece->cause == CAUSE_TIMER ? brake_at(slow, piece->by.host ? &piece->by : &piece->own)
                                       : NULL;
}

/* Only stacks tell such a sleep from any other, and they are read after the cause is settled. */
static void find_brakes(struct weft_slow *slow, struct pick *pick)
{
    uint64_t braked_ns = 0;
    for (size_t i = 0; i < pick->piece_count; i++) {
        struct piece *piece = &slow->pieces.items[pick->first_piece + i];
        braked_ns += brake_of(slow, piece) ? piece->ns : 0;
        if (piece->behind == weft_cause_name(CAUSE_TIMER) && brake_at(slow, &piece->by)) {
            piece->behind = weft_cause_name(CAUSE_THROTTLED);
        }
    }
    if (braked_ns <= pick->excess_ns / 2) {
        return;
    }
    for (size_t i = 0; i < pick->piece_count; i++) {
        struct piece *piece = &slow->pieces.items[pick->first_piece + i];
        const char *brake = brake_of(slow, piece);
        if (brake) {
            piece->cause = CAUSE_THROTTLED;
            piece->detail = brake;
            piece->cgroup = NULL;
        }
    }
    pick->cause = CAUSE_THROTTLED;
    pick->ns[CAUSE_TIMER] -= braked_ns;
    pick->ns[CAUSE_THROTTLED] += braked_ns;
    pick->excess_ns = MINIMUM(pick->excess_ns, braked_ns);
}

static void blame_pick(struct blaming *blaming, struct pick *pick)
{
    find_brakes(blaming->slow, pick);
    take_pieces(blaming, pick, pick->cause);
    share_out(blaming, false);
    keep_greatest(blaming, BY_FUNCTION, pick);
    keep_greatest(blaming, BY_CULPRIT, NULL);
    blaming->pieces.count = 0;
    for (size_t i = 0; i < blaming->shares.count; i++) {
        const struct piece *piece = blaming->shares.items[i].piece;
        if (i == 0 || piece != blaming->shares.items[i - 1].piece) {
            blaming->pieces.items[blaming->pieces.count++] = piece;
        }
    }
    keep_greatest(blaming, BY_SITE, NULL);
    if (blaming->shares.count == 0) {
        return;
    }
    struct account *account = &pick->account;
    const struct site *site = blaming->shares.items[0].site;
    account->texts[TEXT_FUNCTION] = site->function;
    account->texts[TEXT_STACK] = site->stack;
    account->lacks_name = site->lacks_name;
    if (blaming->pieces.items[0]->by.host) {
        share_out(blaming, true);
        keep_greatest(blaming, BY_FUNCTION, NULL);
        keep_greatest(blaming, BY_SITE, NULL);
        if (blaming->shares.count == 0) {
            return;
        }
        site = blaming->shares.items[0].site;
        account->texts[TEXT_BY_FUNCTION] = site->function;
        account->texts[TEXT_BY_STACK] = site->stack;
        account->by_lacks_name = site->lacks_name;
    }
    for (enum ranking ranking = BY_DETAIL; ranking <= BY_SYSCALL; ranking++) {
        keep_greatest(blaming, ranking, NULL);
    }
    account_for_piece(pick, blaming->shares.items[0].piece);
}

static enum weft_status read_stacks(struct weft_slow *slow, struct weft_error **error)
{
    for (size_t i = 0; i < slow->picks.count; i++) {
        const struct pick *pick = &slow->picks.items[i];
        for (size_t k = 0; k < pick->piece_count; k++) {
            const struct piece *piece = &slow->pieces.items[pick->first_piece + k];
            if (pick->kind->main_cause_counts[piece->cause] > 0) {
                want_stacks(slow, piece, &piece->own);
            }
            if (pick->is_slow) {
                want_stacks(slow, piece, &piece->by);
            }
        }
    }
    for (size_t i = 0; i < slow->traces->hosts.count; i++) {
        TRY(weft_sites_read(&slow->surveys[i].sites, error));
    }
    return WEFT_OK;
}

enum weft_status weft_slow_blame(struct weft_slow *slow, struct weft_error **error)
{
    TRY(read_stacks(slow, error));
    struct blaming blaming = {.slow = slow};
    const enum weft_status status = learn_typical(&blaming, error);
    for (size_t i = 0; status == WEFT_OK && i < slow->picks.count && !slow->out_of_memory; i++) {
        if (slow->picks.items[i].is_slow) {
            blame_pick(&blaming, &slow->picks.items[i]);
        }
    }
    VECTOR_RELEASE(&blaming.pieces);
    VECTOR_RELEASE(&blaming.shares);
    TRY(status);
    for (size_t i = 0; i < slow->traces->hosts.count; i++) {
        slow->out_of_memory |= weft_sites_have_failed(&slow->surveys[i].sites);
    }
    return slow->out_of_memory ? weft_fail_memory(error) : weft_spill_check(slow->spill, error);
}
