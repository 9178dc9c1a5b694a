/* All that one trace's metadata declares. A parser fills it, seals it, and nothing changes it
 * again. A scope is a structure, or NULL where the metadata has none. So is any text that it leaves
 * out. */
#ifndef WEFT_MODEL_SCHEMA_H
#define WEFT_MODEL_SCHEMA_H

#include "base/arena.h"
#include "base/vector.h"
#include "model/clock.h"
#include "model/type.h"

struct env_entry {
    const char *name;
    const char *text; /* NULL for an integer */
    int64_t integer;
};

struct event_schema {
    uint64_t id;
    const char *name;
    const char *emf_uri;
    int log_level; /* LTTng's: 0 (emergency) to 14 (debug); -1 if there is none */
    struct weft_type *specific_context;
    struct weft_type *payload;
};

struct stream_schema {
    uint64_t id;
    const struct clock_schema *clock; /* NULL if its events have no time */
    struct weft_type *packet_context;
    struct weft_type *event_header;
    struct weft_type *common_context;
    VECTOR(struct event_schema) events; /* with distinct ids; sealing sorts them by it */
};

struct schema {
    struct arena arena; /* holds all but the vectors' items */
    int ctf_version;    /* 1 or 2 */
    bool has_uuid;      /* what a field with ROLE_METADATA_UUID must hold */
    uint8_t uuid[16];
    /* Folders whose traces agree in these three, and have a uid, are one trace. In CTF 1.8 the uid
     * is the UUID as text. */
    const char *name_space;
    const char *name;
    const char *uid;
    VECTOR(struct env_entry) env;
    struct weft_type *packet_header;
    VECTOR(struct clock_schema *) clocks;
    VECTOR(struct stream_schema *) streams; /* with distinct ids; sealing sorts them by it */
    size_t type_count;
    const struct schema *lender; /* of its types and event classes; or NULL */

    /* Set by sealing. Slots up to `packet_slots` are filled by a packet's header and context. */
    uint16_t packet_slots;
    uint16_t slot_count;
    uint32_t largest_alignment_bits;
};

struct schema *weft_schema_create(void);
void weft_schema_destroy(struct schema *schema);

/* A zeroed type with alignment 1, base 10 and 1-byte code units. Fails past LIMIT_TYPE_COUNT. */
enum weft_status weft_schema_new_type(struct schema *schema, enum weft_kind kind, const char *path,
                                      struct weft_type **type, struct weft_error **error);

/* Sorts the classes, settles alignments and numbers the slots. `path` names the metadata. */
enum weft_status weft_schema_seal(struct schema *schema, const char *path,
                                  struct weft_error **error);

/* In place of declaring and sealing: takes the packet header and the classes of `lender`, which
 * must outlive it. Their clocks correspond in order. False when memory runs out. */
bool weft_schema_borrow(struct schema *schema, const struct schema *lender);

/* The schema that holds its types and event classes: the same for all that share them. */
static inline const struct schema *weft_schema_owner(const struct schema *schema)
{
    return schema->lender ? schema->lender : schema;
}

/* The last entry of that name, or NULL. */
const struct env_entry *weft_schema_env(const struct schema *schema, const char *name);
const char *weft_schema_env_text(const struct schema *schema, const char *name);

#endif
