/* The line of one event class, compiled: every name, brace and colour is joined into literals, and
 * what is left are the values between them. */
#ifndef WEFT_EXPORT_TEXT_PROGRAM_H
#define WEFT_EXPORT_TEXT_PROGRAM_H

#include "decode/plan.h"
#include "export/text/quote.h"

enum {
    LITERAL_CHUNK_BYTES = QUOTE_CHUNK_BYTES,
    COMMON_VALUE_BYTES = 32, /* the most that the hot loop writes for a value */
};

/* It is copied in whole chunks, so it is followed by two chunks of padding. */
struct literal {
    const char *bytes;
    size_t length;
};

enum operation_kind {
    PUT_END,
    PUT_NOTHING, /* a piece of a long literal; it does not move */
    /* These start on the next byte, and do not move first. The integers are little-endian, and no
     * length or choice reads them. */
    PUT_UNSIGNED,
    PUT_SIGNED,
    PUT_HEXADECIMAL,
    PUT_STRING,      /* a PUT_TEXT up to its terminator */
    PUT_CHARACTERS,  /* a PUT_TEXT of `size_bytes`, which are a chunk at most */
    PUT_ANY_DECIMAL, /* of any fixed size, place and byte order */
    PUT_ANY_HEXADECIMAL,
    PUT_TEXT, /* of 8-bit code units */
    PUT_CPU,  /* the event's, or with an argument the packet's `cpu_id` whatever it holds */
    /* The rest are rare. */
    PUT_VALUE,  /* any number, text or BLOB */
    PUT_LABELS, /* those of the integer that comes next; it stays unread */
    PUT_FLAGS,  /* the same, for a bit map */
    PUT_ARRAY,
    PUT_CHOICE,
    PUT_ANNOTATION,
    PASS_HIDDEN,
    GO_TO_PACKET,
    GO_TO_BODY,
};

/* Each writes its literal, aligns, passes over `skip_bits`, then does what its kind says. */
struct operation {
    char literal[LITERAL_CHUNK_BYTES];
    uint8_t literal_length;
    uint8_t kind;
    uint8_t size_bytes;
    uint8_t unused_bits; /* of an integer's word */
    /* Whether an array shows indexes; which part of the annotation. */
    uint8_t argument;
    bool needs_slots;  /* in a program's first: some length or choice is read from them */
    bool is_opening;   /* a PUT_NOTHING before a PUT_CPU that does not move */
    size_t room_bytes; /* enough for it and all that follow, until one is rare */
    uint64_t alignment_mask;
    uint64_t skip_bits;
    const struct weft_type *type;
    union {
        const struct operation *const *inner; /* an element; or each option, then their absence */
        const struct literal *labels;         /* each of the type's, then the text for none */
        struct plan hidden;
    };
};

/* A program is operations up to a PUT_END, and starts at an event's body. Begin it, add to it, and
 * finish it. */
struct composer {
    struct arena *arena;
    VECTOR(struct operation) operations;
    struct buffer literal; /* for the next operation; append to it freely */
    struct planner passed; /* what lies between the last value and the next */
    bool needs_slots;
    bool is_in_packet;
    bool failed;
};

struct composer weft_composer_begin(struct arena *arena);

/* Adds an operation, which gets the literal and the way to a value of `type`, if it has a type. */
void weft_composer_add(struct composer *composer, struct operation operation);

/* Takes the literal so far, for use elsewhere. */
struct literal weft_composer_take_literal(struct composer *composer);

/* NULL when memory ran out at any point. */
const struct operation *weft_composer_finish(struct composer *composer);

static ALWAYS_INLINE char *weft_put_literal(char *out, struct literal literal)
{
    weft_copy_chunk(out, literal.bytes);
    for (size_t done = LITERAL_CHUNK_BYTES; UNLIKELY(done < literal.length);
         done += LITERAL_CHUNK_BYTES) {
        weft_copy_chunk(out + done, literal.bytes + done);
    }
    return out + literal.length;
}

#endif
