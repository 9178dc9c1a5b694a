/* Types as metadata declares them, before they are used. An alias is one node that many share, and
 * a length or selector is still a path. Both parsers build these; expand.h makes fields of them. */
#ifndef WEFT_FORMAT_CTF_METADATA_DRAFT_H
#define WEFT_FORMAT_CTF_METADATA_DRAFT_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/intern.h"
#include "model/schema_cache.h"

/* There is one for each distinct text, so their addresses compare them. */
struct name {
    const char *text; /* lasts as long as the schema */
    uint32_t number;  /* counts from 0 in the order first seen */
    /* While a compound is being closed: its serial, and where in it this name stands. */
    uint32_t seen_in;
    uint32_t seen_at;
    const struct clock_schema *clock; /* the clock of this name, if any */
};

struct draft_path {
    bool is_absolute;
    enum weft_scope scope; /* of an absolute one */
    struct name **steps;   /* NULL goes up one structure */
    size_t step_count;
    size_t offset; /* in the text */
};

/* A member, an option, the content of an array or optional, or a label of a TSDL enumeration. */
struct draft_member {
    struct name *name; /* as written, or NULL */
    const char *shown;
    const struct draft_type *type;
    struct range_set ranges;
    size_t offset;
};

/* What the ranges of a CTF 2 variant or optional demand of their selector. */
enum range_demand {
    DEMAND_SIGNED = 1 << 0,
    DEMAND_UNSIGNED = 1 << 1,
};

struct draft_type {
    struct weft_type shape; /* all but children, source and location */
    struct draft_member *members;
    uint32_t member_count;
    uint32_t serial;
    const struct draft_path *path; /* to its length or selector */
    size_t offset;
    uint8_t range_demands;

    /* TSDL leaves these open until the whole text is read. */
    bool has_native_order;
    bool is_character;
    const struct name *clock_name;
    const struct name *env_length;
};

struct draft {
    struct schema *schema;
    const char *path;
    const char *text;
    size_t length;
    struct weft_error **error;

    struct arena arena; /* for what the schema does not keep */
    struct intern_set names;
    struct map members; /* of large compounds, by serial and name */
    uint32_t last_serial;
    size_t lookup_steps;

    /* Hosts and chunks differ in their head: environment, identity and clocks. They share the body,
     * which starts at the first class. */
    struct schema_cache *cache; /* NULL shares nothing */
    struct buffer key;          /* all of the head that the classes depend on */
    struct interned *claim;
    const struct schema *lender;
    bool is_unshareable; /* the body adds to the head, or reads the environment */
};

uint64_t weft_draft_line(const struct draft *draft, size_t offset);

#define weft_draft_fail_as(draft, status, offset, ...)                                             \
    weft_fail_on_line((draft)->error, status, (draft)->path, weft_draft_line(draft, offset),       \
                      __VA_ARGS__)
#define weft_draft_fail(draft, offset, ...)                                                        \
    weft_draft_fail_as(draft, WEFT_ERROR_INVALID, offset, __VA_ARGS__)

enum weft_status weft_draft_name(struct draft *draft, const char *text, size_t length,
                                 struct name **name);

/* NULL if the metadata never has that name. */
struct name *weft_draft_find_name(const struct draft *draft, const char *text);

enum weft_status weft_draft_new_type(struct draft *draft, enum weft_kind kind, size_t offset,
                                     struct draft_type **type);

enum weft_status weft_draft_check_depth(const struct draft *draft, size_t depth, size_t offset);
enum weft_status weft_draft_set_alignment(const struct draft *draft, struct draft_type *type,
                                          uint64_t alignment_bits, size_t offset);

/* Gives `type` a copy of the members, whose names must differ. */
enum weft_status weft_draft_set_members(struct draft *draft, struct draft_type *type,
                                        const struct draft_member *members, size_t count);

/* The index of a member, or -1. */
int64_t weft_draft_find_member(const struct draft *draft, const struct draft_type *type,
                               const struct name *name);

/* Completes the key with the body. If that gives the draft a lender, the body need not be read. */
enum weft_status weft_draft_find_lender(struct draft *draft, size_t body_offset);

/* Leaves the schema alone. */
void weft_draft_release(struct draft *draft);

#endif
