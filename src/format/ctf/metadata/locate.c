/* Follows the path of a length or selector to the fields that hold it. */
#include "base/buffer.h"
#include "format/ctf/metadata/expand.h"

enum {
    /* A path through a variant visits every option, so many such paths could take quadratic time */
    MOST_LOOKUP_STEPS = 8 * LIMIT_TYPE_COUNT,
    NOT_OPEN = -1,
};

struct search {
    struct expansion *expansion;
    struct expanded dependent;
    struct name *steps[LIMIT_TYPE_DEPTH + 1]; /* with no step upward left */
    size_t step_count;
    const char *trail[LIMIT_TYPE_DEPTH + 1]; /* the members passed, from the scope's structure */
    enum weft_scope scope;
    struct expanded source;
};

/* A field on the way. `level` is its place among the open compounds, if it encloses the dependent
 * field. */
struct position {
    struct expanded field;
    int level;
    size_t step;
    size_t trail_length;
};

static bool is_tsdl(const struct search *search)
{
    return search->expansion->draft->schema->ctf_version == 1;
}

static bool wants_length(const struct search *search)
{
    return search->dependent.type->kind < WEFT_KIND_OPTIONAL;
}

static enum weft_status refuse(const struct search *search, const char *cause)
{
    const struct draft *draft = search->expansion->draft;
    const struct draft_path *path = search->dependent.declared->path;
    struct buffer text = {0};
    for (size_t i = 0; i < path->step_count; i++) {
        weft_buffer_printf(&text, "%s%s", i > 0 ? "." : "",
                           path->steps[i] ? path->steps[i]->text : "(parent)");
    }
    const enum weft_status status = weft_draft_fail(
        draft, path->offset, "%s `%s`%s%s %s", wants_length(search) ? "length" : "selector",
        text.bytes ? text.bytes : "", path->is_absolute ? " in the " : "",
        path->is_absolute ? weft_scope_phrase(path->scope) : "", cause);
    weft_buffer_release(&text);
    return status;
}

static enum weft_status spend(const struct search *search, size_t steps)
{
    struct draft *draft = search->expansion->draft;
    draft->lookup_steps += steps;
    if (draft->lookup_steps > MOST_LOOKUP_STEPS) {
        return weft_draft_fail_as(draft, WEFT_ERROR_LIMIT, search->dependent.declared->offset,
                                  "lengths and selectors pass through more than the limit of %d "
                                  "fields",
                                  MOST_LOOKUP_STEPS);
    }
    return WEFT_OK;
}

/* Why `source` cannot serve, or NULL. */
static const char *find_misfit(const struct search *search, const struct weft_type *source)
{
    const struct draft_type *dependent = search->dependent.declared;
    const bool is_integer = source->kind <= WEFT_KIND_SIGNED;
    if (search->source.type && search->source.type->kind != source->kind) {
        return "leads to fields of different kinds";
    }
    if (wants_length(search)) {
        return source->kind == WEFT_KIND_UNSIGNED ? NULL : "is not an unsigned integer";
    }
    if (is_tsdl(search)) {
        return is_integer && source->label_count > 0 ? NULL : "is not an enumeration";
    }
    if (dependent->members[0].ranges.count == 0) {
        return source->kind == WEFT_KIND_BOOLEAN ? NULL : "is not a boolean, yet has no ranges";
    }
    if (!is_integer) {
        return "is not an integer";
    }
    const int unmet = source->kind == WEFT_KIND_SIGNED ? DEMAND_UNSIGNED : DEMAND_SIGNED;
    return dependent->range_demands & unmet ? "cannot hold the values of its ranges" : NULL;
}

static enum weft_status keep_location(const struct search *search, size_t name_count)
{
    struct draft *draft = search->expansion->draft;
    TRY(spend(search, name_count));
    struct field_location *location = ARENA_NEW(&draft->schema->arena, struct field_location);
    const char *const *names =
        weft_arena_copy(&draft->schema->arena, search->trail, name_count * sizeof(const char *));
    if (!location || !names) {
        return weft_fail_memory(draft->error);
    }
    *location = (struct field_location){search->scope, names, name_count};
    search->dependent.type->location = location;
    return WEFT_OK;
}

static enum weft_status arrive(struct search *search, struct position at)
{
    if (at.step < search->step_count) {
        return refuse(search, "passes through a field that has no members");
    }
    const char *misfit = find_misfit(search, at.field.type);
    if (misfit) {
        return refuse(search, misfit);
    }
    weft_type_link(search->dependent.type, at.field.type);
    if (search->source.type) {
        return WEFT_OK;
    }
    search->source = at.field;
    return keep_location(search, at.trail_length);
}

static enum weft_status follow(struct search *search, struct position at);

static enum weft_status enter(struct search *search, struct position at, uint32_t child)
{
    const struct expansion *expansion = search->expansion;
    if (at.level != NOT_OPEN) {
        const uint32_t open_child = expansion->open[at.level].child;
        const bool is_innermost = (size_t)at.level + 1 == expansion->depth;
        if (child > open_child || (child == open_child && is_innermost)) {
            return refuse(search, "does not come before the field that needs it");
        }
        at.level = child == open_child ? at.level + 1 : NOT_OPEN;
    }
    at.field = (struct expanded){at.field.declared->members[child].type,
                                 at.field.type->children[child].type};
    return follow(search, at);
}

static enum weft_status follow_member(struct search *search, struct position at)
{
    if (at.step == search->step_count) {
        return refuse(search, "is a structure");
    }
    const int64_t member = weft_draft_find_member(search->expansion->draft, at.field.declared,
                                                  search->steps[at.step++]);
    if (member < 0) {
        return refuse(search, "names no field");
    }
    search->trail[at.trail_length++] = at.field.declared->members[member].shown;
    return enter(search, at, (uint32_t)member);
}

static enum weft_status follow(struct search *search, struct position at)
{
    TRY(spend(search, 1));
    const struct draft_type *declared = at.field.declared;
    if (!weft_type_is_compound(at.field.type)) {
        return arrive(search, at);
    }
    if (declared->shape.kind == WEFT_KIND_STRUCTURE) {
        return follow_member(search, at);
    }
    if (at.level != NOT_OPEN) {
        /* Only the element or option being decoded exists. TSDL may name that option. */
        const uint32_t child = search->expansion->open[at.level].child;
        at.step += is_tsdl(search) && at.step < search->step_count &&
                   search->steps[at.step] == declared->members[child].name;
        return enter(search, at, child);
    }
    if (declared->shape.kind == WEFT_KIND_ARRAY) {
        return refuse(search, "leads into an array that does not hold the field that needs it");
    }
    if (is_tsdl(search) && at.step == search->step_count) {
        return refuse(search, "is a variant");
    }
    for (uint32_t i = 0; i < declared->member_count; i++) {
        TRY(enter(search, at, i));
    }
    return WEFT_OK;
}

/* The nearest open structure outside `level`, or NOT_OPEN. */
static int enclosing_structure(const struct expansion *expansion, int level)
{
    do {
        level--;
    } while (level >= 0 && expansion->open[level].field.type->kind != WEFT_KIND_STRUCTURE);
    return level;
}

/* TSDL seeks outward for a structure with an earlier member of that name. */
static int seek_outward(const struct expansion *expansion, int level, const struct name *name)
{
    int first_with_name = NOT_OPEN;
    for (; level != NOT_OPEN; level = enclosing_structure(expansion, level)) {
        const struct open_compound *open = &expansion->open[level];
        const int64_t member = weft_draft_find_member(expansion->draft, open->field.declared, name);
        if (member >= 0 && member < open->child) {
            return level;
        }
        if (member >= 0 && first_with_name == NOT_OPEN) {
            first_with_name = level;
        }
    }
    return first_with_name;
}

/* Fills the steps, and moves `*level` outward for each step that leaves the starting structure. */
static enum weft_status cancel_upward_steps(struct search *search, int *level)
{
    const struct draft_path *path = search->dependent.declared->path;
    TRY(spend(search, path->step_count));
    for (size_t i = 0; i < path->step_count; i++) {
        if (path->steps[i]) {
            if (search->step_count == COUNT_OF(search->steps)) {
                return refuse(search, "names no field");
            }
            search->steps[search->step_count++] = path->steps[i];
        } else if (search->step_count > 0) {
            search->step_count--;
        } else if (*level > 0) {
            *level = enclosing_structure(search->expansion, *level);
        } else {
            return refuse(search, "leads out of its scope");
        }
    }
    return WEFT_OK;
}

static enum weft_status start_in_open_structure(struct search *search, int level)
{
    const struct expansion *expansion = search->expansion;
    struct position start = {expansion->open[level].field, level, 0, 0};
    for (int i = 0; i < level; i++) {
        const struct open_compound *open = &expansion->open[i];
        if (open->field.type->kind == WEFT_KIND_STRUCTURE) {
            search->trail[start.trail_length++] = open->field.declared->members[open->child].shown;
        }
    }
    return follow(search, start);
}

static enum weft_status search_path(struct search *search)
{
    const struct expansion *expansion = search->expansion;
    const struct draft_path *path = search->dependent.declared->path;
    int level = path->is_absolute ? 0 : enclosing_structure(expansion, (int)expansion->depth);
    TRY(cancel_upward_steps(search, &level));
    if (search->scope > expansion->scope) {
        return refuse(search, "does not come before the field that needs it");
    }
    if (search->scope < expansion->scope) {
        const struct position start = {expansion->scopes[search->scope], NOT_OPEN, 0, 0};
        return start.field.type ? follow(search, start) : refuse(search, "names no field");
    }
    if (is_tsdl(search) && !path->is_absolute) {
        level = seek_outward(expansion, level, path->steps[0]);
    }
    return level != NOT_OPEN ? start_in_open_structure(search, level)
                             : refuse(search, "names no field");
}

enum weft_status weft_expand_locate(struct expansion *expansion, struct expanded dependent,
                                    struct expanded *source)
{
    const struct draft_path *path = dependent.declared->path;
    struct search search = {
        .expansion = expansion,
        .dependent = dependent,
        .scope = path->is_absolute ? path->scope : expansion->scope,
    };
    TRY(search_path(&search));
    *source = search.source;
    return WEFT_OK;
}
