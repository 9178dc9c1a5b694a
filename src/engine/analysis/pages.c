#include "engine/analysis/pages.h"

#include "base/error.h"
#include "base/vector.h"

enum {
    OWN_PAGE_FACTS = 256,     /* which stay in the nearest cache */
    SHARED_PAGE_FACTS = 8192, /* which repay waking a thread */
};

struct page {
    struct weft_fact *facts;
    struct weft_cause *causes; /* by fact */
};

struct page_reader {
    struct task task;
    weft_facts_hook *hook;
    void *context;
    const struct weft_fact *facts;
    size_t count;
    enum weft_status status;
    struct weft_error *error;
};

/* One page is filled while the other is read. */
struct pages {
    struct weft_window window;
    const struct weft_submode *const *plain_modes;
    struct page filled;
    size_t count;
    size_t capacity;
    struct page read;
    struct pool *pool;
    VECTOR(struct page_reader) readers;
    const struct page_reader *failed; /* or NULL */
};

static void read_page(struct task *task)
{
    struct page_reader *reader = (struct page_reader *)task;
    reader->status = reader->hook(reader->context, reader->facts, reader->count, &reader->error);
}

static void await_readers(struct pages *pages)
{
    for (size_t i = 0; i < pages->readers.count; i++) {
        struct page_reader *reader = &pages->readers.items[i];
        if (pages->pool) {
            weft_pool_wait(pages->pool, &reader->task);
        }
        pages->failed = !pages->failed && reader->status != WEFT_OK ? reader : pages->failed;
    }
}

static NEVER_INLINE void turn_page(struct pages *pages)
{
    await_readers(pages);
    const struct page full = pages->filled;
    for (size_t i = 0; !pages->failed && pages->count > 0 && i < pages->readers.count; i++) {
        struct page_reader *reader = &pages->readers.items[i];
        reader->facts = full.facts;
        reader->count = pages->count;
        if (pages->pool) {
            weft_pool_submit(pages->pool, &reader->task);
        } else {
            read_page(&reader->task);
        }
    }
    if (pages->pool) {
        pages->filled = pages->read;
        pages->read = full;
    }
    pages->count = 0;
}

/* A replay may end a run early, at a border. Clipped to the window, it is the same without one. */
static NEVER_INLINE bool fit_to_window(struct weft_fact *fact, struct weft_window window)
{
    const int64_t first_ns = fact->begin_ns != WEFT_TIME_UNKNOWN ? fact->begin_ns : fact->end_ns;
    const int64_t last_ns = fact->end_ns != WEFT_TIME_UNKNOWN ? fact->end_ns : fact->begin_ns;
    if (fact->kind & (WEFT_FACT_RUN | WEFT_FACT_MODE)) {
        fact->begin_ns = MAXIMUM(first_ns, window.begin_ns);
        fact->end_ns = MINIMUM(last_ns, window.end_ns);
        return fact->begin_ns < fact->end_ns;
    }
    return last_ns >= window.begin_ns && first_ns < window.end_ns;
}

static void take(void *context, const struct weft_fact *fact)
{
    struct pages *pages = context;
    struct weft_fact *copy = &pages->filled.facts[pages->count];
    weft_fact_copy(copy, fact);
    const bool is_inside = fact->begin_ns >= pages->window.begin_ns &&
                           fact->end_ns < pages->window.end_ns && fact->begin_ns <= fact->end_ns;
    if (!is_inside && !fit_to_window(copy, pages->window)) {
        return;
    }
    if (fact->cause) {
        pages->filled.causes[pages->count] = *fact->cause;
        copy->cause = &pages->filled.causes[pages->count];
    }
    if (UNLIKELY(++pages->count == pages->capacity)) {
        turn_page(pages);
    }
}

static ALWAYS_INLINE void add_stretch(struct pages *pages, const struct weft_fact *first,
                                      const struct weft_submode *submode, int64_t begin_ns,
                                      int64_t end_ns)
{
    struct weft_fact *fact = &pages->filled.facts[pages->count];
    weft_fact_copy(fact, first);
    fact->begin_ns = begin_ns;
    fact->end_ns = end_ns;
    fact->activity.submode = submode;
    if (UNLIKELY(++pages->count == pages->capacity)) {
        turn_page(pages);
    }
}

static void take_stretches(void *context, const struct weft_fact *first,
                           const struct held_stretch *stretches, size_t count)
{
    struct pages *pages = context;
    const struct weft_window window = pages->window;
    int64_t begin_ns = MAXIMUM(first->begin_ns, window.begin_ns);
    for (size_t i = 0; i < count; i++) {
        const int64_t end_ns = MINIMUM(stretches[i].end_ns, window.end_ns);
        if (LIKELY(begin_ns < end_ns)) {
            add_stretch(pages, first, stretches[i].submode, begin_ns, end_ns);
            begin_ns = end_ns;
        }
    }
}

/* A provisional mode is not yet known to be any of them, and keeps a fact of its own. */
static void sum_stretches(void *context, const struct weft_fact *first,
                          const struct held_stretch *stretches, size_t count)
{
    struct pages *pages = context;
    if (UNLIKELY(first->begin_ns < pages->window.begin_ns ||
                 stretches[count - 1].end_ns > pages->window.end_ns)) {
        take_stretches(pages, first, stretches, count);
        return;
    }
    int64_t sums_ns[MODE_COUNT] = {0};
    unsigned modes = 0;
    int64_t begin_ns = first->begin_ns;
    for (size_t i = 0; i < count; begin_ns = stretches[i++].end_ns) {
        const struct weft_submode *submode = stretches[i].submode;
        if (UNLIKELY(submode->is_provisional)) {
            add_stretch(pages, first, submode, begin_ns, stretches[i].end_ns);
        } else {
            sums_ns[submode->mode] += stretches[i].end_ns - begin_ns;
            modes |= 1U << submode->mode;
        }
    }
    for (; modes != 0; modes &= modes - 1) {
        const int mode = __builtin_ctz(modes);
        add_stretch(pages, first, pages->plain_modes[mode], first->begin_ns,
                    first->begin_ns + sums_ns[mode]);
    }
}

static bool make_page(struct page *page, size_t capacity)
{
    page->facts = reallocarray(NULL, capacity, sizeof *page->facts);
    page->causes = reallocarray(NULL, capacity, sizeof *page->causes);
    return page->facts && page->causes;
}

enum weft_status weft_pages_create(struct weft_state *state, unsigned kinds,
                                   struct weft_window window, struct pool *pool,
                                   struct pages **pages, struct weft_error **error)
{
    struct pages *made = *pages = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->window = window;
    made->plain_modes = weft_state_plain_modes(state);
    made->pool = pool;
    made->capacity = pool ? SHARED_PAGE_FACTS : OWN_PAGE_FACTS;
    if (!make_page(&made->filled, made->capacity) ||
        (pool && !make_page(&made->read, made->capacity))) {
        return weft_fail_memory(error);
    }
    TRY(weft_state_subscribe(state, kinds, take, made, error));
    if (kinds & WEFT_FACT_MODE) {
        weft_state_take_stretches(state,
                                  kinds & WEFT_FACTS_SUMMED ? sum_stretches : take_stretches);
    }
    return WEFT_OK;
}

enum weft_status weft_pages_add_hook(struct pages *pages, weft_facts_hook *hook, void *context,
                                     struct weft_error **error)
{
    return VECTOR_PUSH(
               &pages->readers,
               (struct page_reader){.task.run = read_page, .hook = hook, .context = context})
               ? WEFT_OK
               : weft_fail_memory(error);
}

enum weft_status weft_pages_check(const struct pages *pages, struct weft_error **error)
{
    const struct page_reader *failed = pages->failed;
    if (failed && failed->error) {
        return weft_fail_like(error, failed->error);
    }
    return failed ? failed->status : WEFT_OK;
}

enum weft_status weft_pages_drain(struct pages *pages, struct weft_error **error)
{
    turn_page(pages);
    await_readers(pages);
    return weft_pages_check(pages, error);
}

void weft_pages_destroy(struct pages *pages)
{
    if (!pages) {
        return;
    }
    await_readers(pages);
    for (size_t i = 0; i < pages->readers.count; i++) {
        weft_error_destroy(pages->readers.items[i].error);
    }
    VECTOR_RELEASE(&pages->readers);
    free(pages->filled.facts);
    free(pages->filled.causes);
    free(pages->read.facts);
    free(pages->read.causes);
    free(pages);
}
