/* Which classes begin and end spans, going by their names and fields. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "analysis/spans/marks.h"
#include "base/text.h"
#include "decode/field.h"
#include "filter/glob.h"
#include "trace/set.h"

/* Tracers whose events say more than their names do. */
static const struct special {
    const char *event; /* or its short name */
    const char *family;
    const char *key;
    const char *label;
    enum mark_role role;
} specials[] = {
    /* The kernel's text names a marker after the function that took it, or `0`. */
    {"print", UNKNOWN_NAME, NULL, "fields.buf", MARK_ATRACE},
    {"tracing_mark_write", UNKNOWN_NAME, NULL, "fields.buf", MARK_ATRACE},
    {"0", UNKNOWN_NAME, NULL, "fields.buf", MARK_ATRACE},
    {"lttng_ust_cyg_profile:func_entry", "func", "addr", NULL, MARK_BEGIN},
    {"lttng_ust_cyg_profile:func_exit", "func", "addr", NULL, MARK_END},
    {"lttng_ust_cyg_profile_fast:func_entry", "func", "addr", NULL, MARK_BEGIN},
    {"lttng_ust_cyg_profile_fast:func_exit", "func", NULL, NULL, MARK_END},
    {"funcgraph_entry", "funcgraph", "func", NULL, MARK_BEGIN},
    {"funcgraph_exit", "funcgraph", "func", NULL, MARK_END},
    {"funcgraph_entry", "funcgraph", "depth", NULL, MARK_BEGIN},
    {"funcgraph_exit", "funcgraph", "depth", NULL, MARK_END},
    {"FUNCTION_ENTRY", "func", "code", NULL, MARK_BEGIN},
    {"FUNCTION_EXIT", "func", "code", NULL, MARK_END},
    {"ros2:callback_start", "callback", "callback", NULL, MARK_BEGIN},
    {"ros2:callback_end", "callback", "callback", NULL, MARK_END},
    {"ros2:rclcpp_callback_register", "callback", "callback", "symbol", MARK_NAMING},
};

/* Words of one group go together. Where a stem has several for one side, the least rank counts. */
static const struct word {
    const char *text;
    char group;
    bool is_end;
    uint8_t rank;
} words[] = {
    {"begin", 'b', false, 1},  {"start", 'b', false, 2},   {"started", 'b', false, 3},
    {"end", 'b', true, 1},     {"ended", 'b', true, 2},    {"done", 'b', true, 3},
    {"finish", 'b', true, 4},  {"finished", 'b', true, 5}, {"stop", 'b', true, 6},
    {"stopped", 'b', true, 7}, {"complete", 'b', true, 8}, {"completed", 'b', true, 9},
    {"commit", 'b', true, 10}, {"abort", 'b', true, 10},   {"enter", 'e', false, 1},
    {"entry", 'e', false, 2},  {"exit", 'e', true, 1},     {"leave", 'e', true, 2},
    {"return", 'e', true, 3},  {"ret", 'e', true, 4},
};

/* A probe on a function has just its name, and the probe on its return has a word. */
static const struct word bare_probe = {"", 'e', false, 3};

struct stem {
    const struct weft_class *classes[2]; /* the first of the begins, and of the ends */
    uint8_t ranks[2];
    bool is_of_kernel;
    const char *name;     /* without the provider */
    const char *provider; /* in the same text */
    bool is_name_shared;  /* by a pair of another provider */
};

static enum weft_status find_special(const struct weft_class *event_class,
                                     const struct special **found, struct mark *mark,
                                     struct weft_error **error)
{
    const char *short_name = weft_class_short_name(event_class);
    *found = NULL;
    for (const struct special *it = specials; !*found && it < specials + COUNT_OF(specials); it++) {
        if (strcmp(short_name, it->event) != 0) {
            continue;
        }
        TRY(it->key ? weft_class_find_value(event_class, it->key, &mark->key, error) : WEFT_OK);
        TRY(it->label ? weft_class_find_value(event_class, it->label, &mark->label, error)
                      : WEFT_OK);
        *found = (it->key && !mark->key) || (it->label && !mark->label) ? NULL : it;
    }
    return WEFT_OK;
}

static bool has_member(const struct weft_class *event_class, const char *name)
{
    const struct weft_type *payload = weft_class_scope(event_class, WEFT_SCOPE_PAYLOAD);
    for (size_t i = 0; payload && i < weft_type_child_count(payload); i++) {
        const char *member = weft_type_child_name(payload, i);
        if (member && strcmp(member, name) == 0) {
            return !weft_type_is_compound(weft_type_child(payload, i));
        }
    }
    return false;
}

/* Whether someone placed it, as against the tracepoints that came with the kernel. */
static bool is_probe(const struct weft_class *event_class)
{
    static const char *const systems[] = {"sdt_", "probe", "user_events:"};
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        if (weft_starts_with(event_class->name, systems[i])) {
            return true;
        }
    }
    return has_member(event_class, "__probe_ip") || has_member(event_class, "__probe_func") ||
           (event_class->trace->producer->dialect == DIALECT_LTTNG &&
            has_member(event_class, "parent_ip"));
}

static bool is_of_kernel(const struct weft_class *event_class)
{
    const struct producer *producer = event_class->trace->producer;
    return (producer->domain == DOMAIN_KERNEL || producer->dialect == DIALECT_LINUX) &&
           producer->dialect != DIALECT_RTEMS && !is_probe(event_class);
}

static bool is_border(const char *at)
{
    return !isalnum((unsigned char)at[-1]) || !isalnum((unsigned char)at[0]) ||
           (islower((unsigned char)at[-1]) && isupper((unsigned char)at[0]));
}

/* Leaves in `stem` the word's group, then the class's name without the word. NULL if it has none.
 */
static const struct word *split_name(const struct weft_class *event_class, struct buffer *stem)
{
    const char *name = event_class->name;
    const char *end = name + strlen(name);
    const char *colon = strchr(name, ':');
    const char *own = colon ? colon + 1 : name;
    stem->length = 0;
    for (const struct word *word = words; word < words + COUNT_OF(words); word++) {
        const size_t size = strlen(word->text);
        if ((size_t)(end - name) > size && strcasecmp(end - size, word->text) == 0 &&
            is_border(end - size)) {
            for (end -= size; end > name + 1 && !isalnum((unsigned char)end[-1]);) {
                end--;
            }
            weft_buffer_printf(stem, "%c%.*s", word->group, (int)(end - name), name);
            return word;
        }
    }
    for (const struct word *word = words; word < words + COUNT_OF(words); word++) {
        const size_t size = strlen(word->text);
        if ((size_t)(end - own) > size + 1 && strncasecmp(own, word->text, size) == 0 &&
            is_border(own + size) && !has_member(event_class, "__probe_ip")) {
            weft_buffer_printf(stem, "%c%.*s%s", toupper(word->group), (int)(own - name), name,
                               own + size + strspn(own + size, "_-."));
            return word;
        }
    }
    if (!is_probe(event_class)) {
        return NULL;
    }
    weft_buffer_printf(stem, "%c%s", bare_probe.group, name);
    return &bare_probe;
}

static bool note_side(struct conventions *conventions, const struct weft_class *event_class,
                      const struct word *word)
{
    const struct buffer *text = &conventions->scratch;
    struct interned *entry =
        text->failed ? NULL : weft_intern(&conventions->stems, text->bytes, text->length);
    if (entry && !entry->value) {
        entry->value = ARENA_NEW(&conventions->stems.arena, struct stem);
    }
    struct stem *stem = entry ? entry->value : NULL;
    if (!stem) {
        return false;
    }
    if (!stem->classes[word->is_end] || word->rank < stem->ranks[word->is_end]) {
        stem->classes[word->is_end] = event_class;
        stem->ranks[word->is_end] = word->rank;
    }
    const char *colon = strchr(entry->bytes, ':');
    stem->provider = entry->bytes + 1;
    stem->name = colon && colon[1] != '\0' ? colon + 1 : stem->provider;
    stem->is_of_kernel = is_of_kernel(event_class);
    return true;
}

/* The name of a probed function may itself end in one of the words, as do_exit does. */
static bool is_probed_function(struct conventions *conventions,
                               const struct weft_class *event_class)
{
    if (!is_probe(event_class)) {
        return false;
    }
    struct buffer *text = &conventions->scratch;
    text->length = 0;
    weft_buffer_printf(text, "%c%s", bare_probe.group, event_class->name);
    const struct interned *entry =
        text->failed ? NULL : weft_intern_find(&conventions->stems, text->bytes, text->length);
    const struct stem *stem = entry ? entry->value : NULL;
    return stem && stem->classes[1] && has_member(stem->classes[1], "__probe_func");
}

static enum weft_status survey_class(struct conventions *conventions, const struct weft_run *run,
                                     const struct weft_class *event_class,
                                     struct weft_error **error)
{
    const struct special *special = NULL;
    struct mark mark = {0};
    TRY(find_special(event_class, &special, &mark, error));
    conventions->has_own_spans |= special != NULL;
    const bool is_own = run && event_class->trace->host == run->host;
    /* System calls and interrupts are facts of their own. */
    if (special || strstr(event_class->name, "_statedump") ||
        (is_own ? weft_state_class_role(run->state, event_class) != NULL
                : is_of_kernel(event_class))) {
        return WEFT_OK;
    }
    const struct word *word = split_name(event_class, &conventions->scratch);
    return !word || note_side(conventions, event_class, word) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status survey_pairs(struct conventions *conventions, struct weft_error **error)
{
    for (size_t i = 0; i < conventions->stems.by_number.count; i++) {
        struct stem *stem = conventions->stems.by_number.items[i]->value;
        if (!stem->classes[0] || !stem->classes[1]) {
            continue;
        }
        *(stem->is_of_kernel ? &conventions->has_kernel_spans : &conventions->has_own_spans) = true;
        struct interned *name =
            weft_intern(&conventions->short_stems, stem->name, strlen(stem->name));
        if (!name) {
            return weft_fail_memory(error);
        }
        struct stem *other = name->value;
        if (other && other->is_of_kernel == stem->is_of_kernel) {
            other->is_name_shared = stem->is_name_shared = true;
        }
        name->value = stem;
    }
    return WEFT_OK;
}

enum weft_status weft_conventions_survey(struct conventions *conventions,
                                         const struct weft_traces *traces,
                                         const struct weft_run *run, struct weft_error **error)
{
    for (size_t i = 0; i < traces->traces.count; i++) {
        const struct weft_trace *trace = traces->traces.items[i];
        /* Another host may have a span's other half, but not among its kernel's own events. */
        const bool is_of_use = !run || trace->host == run->host ||
                               trace->producer->dialect != DIALECT_LTTNG ||
                               trace->producer->domain != DOMAIN_KERNEL;
        for (size_t k = 0; is_of_use && k < trace->class_count; k++) {
            TRY(survey_class(conventions, run, &trace->classes[k], error));
        }
    }
    for (size_t i = 0; i < traces->traces.count; i++) {
        const struct weft_trace *trace = traces->traces.items[i];
        for (size_t k = 0; trace->producer->dialect == DIALECT_LINUX && k < trace->class_count;
             k++) {
            if (is_probed_function(conventions, &trace->classes[k]) &&
                !note_side(conventions, &trace->classes[k], &bare_probe)) {
                return weft_fail_memory(error);
            }
        }
    }
    return survey_pairs(conventions, error);
}

static const char *intern_name(struct conventions *conventions, const char *text)
{
    const struct interned *entry = weft_intern(conventions->names, text, strlen(text));
    return entry ? entry->bytes : NULL;
}

static enum weft_status mark_special(struct conventions *conventions,
                                     const struct weft_class *event_class,
                                     const struct special *special, struct mark *mark,
                                     struct weft_error **error)
{
    const bool is_function = weft_starts_with(special->family, "func");
    mark->role = special->role;
    mark->family = intern_name(conventions, special->family);
    mark->name = intern_name(conventions, UNKNOWN_NAME);
    mark->pairing = !mark->key ? PAIR_BY_THREAD : PAIR_BY_FRAME;
    mark->naming = is_function ? NAME_BY_ADDRESS : mark->key ? NAME_BY_KEY : NAME_FIXED;
    mark->flags = is_function ? WEFT_SPAN_IS_FUNCTION : 0;
    mark->is_of_cpu = strcmp(special->family, "funcgraph") == 0;
    if (mark->is_of_cpu) {
        mark->is_keyed_by_depth = strcmp(special->key, "depth") == 0;
        TRY(weft_class_find_value(event_class, "func_symbol", &mark->label, error));
        TRY(weft_class_find_value(event_class, "duration_ns", &mark->duration_ns, error));
        TRY(weft_class_find_value(event_class, "calltime", &mark->call_ns, error));
        TRY(weft_class_find_value(event_class, "rettime", &mark->return_ns, error));
    }
    return mark->family && mark->name ? WEFT_OK : weft_fail_memory(error);
}

/* The field that tells a stem's spans apart: an id, else the first that both events have. */
static const char *choose_key(const struct stem *stem, struct mark *mark)
{
    const struct weft_class *begin = stem->classes[0];
    const struct weft_type *payload = weft_class_scope(begin, WEFT_SCOPE_PAYLOAD);
    const char *id = weft_class_id_name(begin);
    const char *common = NULL;
    const char *first = NULL;
    for (size_t i = 0; payload && i < weft_type_child_count(payload); i++) {
        const char *name = weft_type_child_name(payload, i);
        if (!name || weft_starts_with(name, "__probe") || !has_member(begin, name)) {
            continue;
        }
        first = first ? first : name;
        if (has_member(stem->classes[1], name) && weft_names_an_id(name, strlen(name))) {
            mark->pairing = PAIR_BY_ID;
            mark->has_id = true;
            return name;
        }
        common = !common && has_member(stem->classes[1], name) ? name : common;
    }
    /* A return probe's arguments are not those of the call. */
    if (id || !common || has_member(stem->classes[1], "__probe_func")) {
        mark->has_id = id != NULL;
        return id ? id : is_probe(begin) ? first : NULL;
    }
    mark->pairing = PAIR_BY_HINT;
    return common;
}

enum weft_status weft_conventions_find(struct conventions *conventions,
                                       const struct weft_class *event_class, struct mark *mark,
                                       struct weft_error **error)
{
    const struct special *special = NULL;
    *mark = (struct mark){0};
    TRY(find_special(event_class, &special, mark, error));
    if (special) {
        return mark_special(conventions, event_class, special, mark, error);
    }
    *mark = (struct mark){0};
    struct buffer *text = &conventions->scratch;
    const struct word *word =
        is_probed_function(conventions, event_class) ? &bare_probe : split_name(event_class, text);
    if (text->failed) {
        return weft_fail_memory(error);
    }
    const struct interned *entry =
        word ? weft_intern_find(&conventions->stems, text->bytes, text->length) : NULL;
    const struct stem *stem = entry ? entry->value : NULL;
    if (!stem || !stem->classes[0] || !stem->classes[1] ||
        stem->ranks[word->is_end] != word->rank) {
        return WEFT_OK;
    }
    mark->role = word->is_end ? MARK_END : MARK_BEGIN;
    mark->family = entry->bytes;
    mark->full_name = stem->provider;
    mark->name = intern_name(conventions, stem->is_name_shared ? stem->provider : stem->name);
    mark->flags = stem->is_of_kernel ? WEFT_SPAN_IS_OF_KERNEL : 0;
    const char *key = choose_key(stem, mark);
    TRY(key ? weft_class_find_value(event_class, key, &mark->key, error) : WEFT_OK);
    return mark->name ? WEFT_OK : weft_fail_memory(error);
}

void weft_conventions_release(struct conventions *conventions)
{
    weft_intern_release(&conventions->stems);
    weft_intern_release(&conventions->short_stems);
    weft_buffer_release(&conventions->scratch);
}
