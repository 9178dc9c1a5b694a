/* Sums under lists of pieces, and the text of those. */
#include <inttypes.h>
#include <string.h>

#include "analysis/flame/flame.h"
#include "base/text.h"
#include "filter/glob.h"

enum {
    BRIEF_FRAMES = 5
};

void weft_flame_put(struct flame *flame, enum piece_kind kind, const void *what, int64_t number)
{
    struct piece piece = {kind, number, .padded = 0};
    piece.what = what;
    if (what || (kind != PIECE_STACK && kind != PIECE_NEST)) {
        flame->failed |= !VECTOR_PUSH(&flame->line, piece);
    }
}

void weft_flame_add(struct flame *flame, struct amount amount)
{
    struct interned *line =
        weft_intern(&flame->lines, flame->line.items, flame->line.count * sizeof(struct piece));
    if (line && !line->value) {
        line->value = ARENA_NEW(&flame->lines.arena, struct amount);
    }
    struct amount *sum = line ? line->value : NULL;
    if (!sum) {
        flame->failed = true;
        return;
    }
    if (__builtin_add_overflow(sum->total_ns, amount.total_ns, &sum->total_ns)) {
        sum->total_ns = INT64_MAX;
    }
    sum->samples += amount.samples;
    sum->period += amount.period;
}

struct writing {
    struct flame *flame;
    const struct weft_host *host;
    struct weft_run *run;
    struct buffer text;
    struct buffer brief; /* for people: the frames that tell most */
};

static void add_to_both(struct writing *writing, const char *name, bool is_label)
{
    weft_append_frame(&writing->text, name, is_label);
    weft_append_frame(&writing->brief, name, is_label);
}

/* Without the arguments of templates, which can fill a screen. */
static void add_short_frame(struct buffer *brief, const char *name)
{
    weft_buffer_append(brief, ";", brief->length > 0);
    int depth = 0;
    for (const char *next = name; *next; next++) {
        const bool opens = *next == '<' && (depth > 0 || (next > name && strchr(next, '>')));
        weft_buffer_append(brief, next, depth == 0 || (depth == 1 && *next == '>'));
        depth += opens - (depth > 0 && *next == '>');
    }
}

/* Such as __x64_sys_read, which may have jumped to ksys_read. */
static bool is_call(const struct weft_frame *frame)
{
    return weft_glob_matches("__*64_sys_*", frame->name, strlen(frame->name)) ||
           weft_starts_with(frame->name, "ksys_");
}

/* The last few functions of user space, else its call, and the last of the kernel before its
 * scheduler. Of a thread that waits for another, one function is enough. */
static void add_brief(struct buffer *brief, const struct weft_stack *stack, bool is_last)
{
    const struct weft_frame *const *frames = stack->frames;
    const struct weft_frame *shown[BRIEF_FRAMES];
    size_t count = 0;
    size_t left = stack->frame_count;
    while (left > 1 && frames[left - 1]->origin == WEFT_FRAME_KERNEL &&
           strstr(frames[left - 1]->name, "schedule")) {
        left--;
    }
    const struct weft_frame *own = weft_stack_function(stack);
    shown[count++] = !is_last && own && own->is_named ? own : frames[left - 1];
    bool has_call = false;
    const bool is_of_kernel = frames[0]->origin == WEFT_FRAME_KERNEL;
    for (left--; is_last && left > 0 && count < (is_of_kernel ? 3 : BRIEF_FRAMES); left--) {
        const struct weft_frame *frame = frames[left - 1];
        const bool is_detail =
            !frame->is_named ||
            (frame->origin == WEFT_FRAME_KERNEL && (own || has_call || !is_call(frame))) ||
            (frame->origin == WEFT_FRAME_LIBRARY && own && count > 1);
        if (is_of_kernel || !is_detail) {
            shown[count++] = frame;
            has_call |= frame->origin == WEFT_FRAME_KERNEL;
        }
    }
    while (count > 0) {
        add_short_frame(brief, shown[--count]->name);
    }
}

static const char *name_of(const struct weft_thread *thread, bool is_of_process)
{
    const char *name = thread && is_of_process ? weft_thread_process_name(thread) : NULL;
    name = name || !thread ? name : weft_thread_name(thread);
    return name ? name : "unknown";
}

static void add_root(struct writing *writing, const struct weft_thread *thread, int64_t tid)
{
    const enum flame_key key = writing->flame->key;
    struct buffer name = {0};
    weft_buffer_append_text(&name, key == BY_HOST ? weft_host_name(writing->host)
                                                  : name_of(thread, key != BY_THREAD));
    const int64_t id = key == BY_THREAD              ? tid
                       : key == BY_PROCESS && thread ? weft_thread_pid(thread)
                                                     : -1;
    if (id >= 0) {
        weft_buffer_printf(&name, "-%" PRId64, id);
    }
    writing->text.failed |= name.failed;
    add_to_both(writing, name.failed ? "" : name.bytes, false);
    weft_buffer_release(&name);
}

static void add_piece(struct writing *writing, const struct piece *piece, bool is_last)
{
    const char *text = NULL;
    switch (piece->kind) {
    case PIECE_STACK:
        text = weft_stacks_text(writing->flame->stacks, piece->what);
        writing->text.failed |= !text;
        weft_buffer_append(&writing->text, ";", writing->text.length > 0);
        weft_buffer_append_text(&writing->text, text ? text : "");
        add_brief(&writing->brief, piece->what, is_last);
        break;
    case PIECE_NEST:
        weft_append_nest(&writing->text, piece->what, UINT32_MAX);
        weft_append_nest(&writing->brief, piece->what, BRIEF_FRAMES);
        break;
    case PIECE_LABEL:
        add_to_both(writing, piece->what, true);
        break;
    case PIECE_THREAD:
        add_to_both(writing, name_of(piece->what, false), true);
        break;
    case PIECE_SUBMODE:
        if ((text = weft_submode_name(piece->what))) {
            add_to_both(writing, text, true);
        }
        break;
    case PIECE_ROOT:
        add_root(writing, piece->what, piece->what ? weft_thread_tid(piece->what) : -1);
        break;
    case PIECE_ROOT_TID:
        add_root(writing,
                 writing->run ? weft_state_find_thread(weft_run_state(writing->run), piece->number)
                              : NULL,
                 piece->number);
        break;
    default:
        break;
    }
}

static enum weft_status store_pool(struct writing *writing, size_t prefix_length,
                                   const struct amount *amount, struct weft_error **error)
{
    char *prefix = strndup(writing->text.bytes, prefix_length);
    const char *stack = writing->text.bytes + prefix_length;
    const bool is_sample = *stack != '\0';
    struct weft_cell cells[POOL_COLUMNS] = {
        [POOL_PREFIX] = weft_cell_text(prefix),
        [POOL_STACK] = weft_cell_text(stack + (*stack == ';')),
        [POOL_TOTAL] = weft_cell_signed(amount->total_ns),
        [POOL_SAMPLES] = weft_cell_unsigned(amount->samples),
        [POOL_BRIEF] = weft_cell_text(writing->brief.bytes),
    };
    struct weft_tally *pools = writing->flame->pool_tally;
    enum weft_status status =
        prefix ? weft_tally_add(pools, cells, NULL, error) : weft_fail_memory(error);
    if (status == WEFT_OK && is_sample) {
        cells[POOL_STACK] = weft_cell_text("");
        cells[POOL_BRIEF] = weft_cell_text(NULL);
        status = weft_tally_add(pools, cells, NULL, error);
    }
    free(prefix);
    return status;
}

static enum weft_status store_line(struct writing *writing, const struct interned *line,
                                   struct weft_error **error)
{
    const struct piece *pieces = (const void *)line->bytes;
    const struct amount *amount = line->value;
    bool is_kept = true;
    bool is_idle = false;
    size_t prefix_length = SIZE_MAX;
    writing->text.length = writing->brief.length = 0;
    const size_t count = line->length / sizeof *pieces;
    for (size_t i = 0; is_kept && i < count; i++) {
        if (pieces[i].kind == PIECE_ACTOR) {
            const struct weft_activity activity = {(int32_t)pieces[i + 1].number, pieces[i].what,
                                                   pieces[i + 1].what};
            TRY(weft_run_keeps_time(writing->run, &activity, pieces[i].number - 1, &is_kept,
                                    error));
        }
        is_idle |= pieces[i].kind == PIECE_IDLE;
        prefix_length = pieces[i].kind == PIECE_POOL ? writing->text.length : prefix_length;
        add_piece(writing, &pieces[i],
                  i + 1 == count || (i + 2 == count && pieces[i + 1].kind == PIECE_LABEL));
    }
    weft_buffer_append(&writing->text, "", 0);
    weft_buffer_append(&writing->brief, "", 0);
    if (writing->text.failed || writing->brief.failed) {
        return weft_fail_memory(error);
    }
    if (prefix_length != SIZE_MAX) {
        return store_pool(writing, prefix_length, amount, error);
    }
    const bool is_untimed = writing->flame->is_untimed;
    const struct weft_cell none = {0};
    const struct weft_cell cells[FLAME_COLUMNS] = {
        [COLUMN_STACK] = weft_cell_text(writing->text.bytes),
        [COLUMN_TOTAL] = is_untimed ? none : weft_cell_signed(amount->total_ns),
        [COLUMN_SAMPLES] = weft_cell_unsigned(amount->samples),
        [COLUMN_PERIOD] = is_untimed ? weft_cell_unsigned(amount->period) : none,
        [COLUMN_IDLE] = weft_cell_unsigned(is_idle ? amount->samples : 0),
        [COLUMN_BRIEF] = weft_cell_text(writing->brief.bytes),
    };
    return is_kept ? weft_tally_add(writing->flame->stack_tally, cells, NULL, error) : WEFT_OK;
}

enum weft_status weft_flame_store(struct flame *flame, const struct weft_host *host,
                                  struct weft_run *run, struct weft_error **error)
{
    struct writing writing = {.flame = flame, .host = host, .run = run};
    enum weft_status status = flame->failed ? weft_fail_memory(error) : WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < flame->lines.by_number.count; i++) {
        status = store_line(&writing, flame->lines.by_number.items[i], error);
    }
    weft_buffer_release(&writing.text);
    weft_buffer_release(&writing.brief);
    weft_intern_release(&flame->lines);
    return status;
}
