/* What the kernel's addresses stand for: its symbols, or its constant strings. */
#ifndef WEFT_FORMAT_FTRACE_ADDRESSES_H
#define WEFT_FORMAT_FTRACE_ADDRESSES_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/vector.h"

struct named_address {
    uint64_t address;
    const char *text;
};

/* Zero is empty. */
struct address_table {
    struct buffer text;
    VECTOR(struct named_address) entries;
};

/* These index `text`, which they cut up, and pass over lines that make no sense. The first takes
 * /proc/kallsyms, the second tracefs's printk_formats. False when memory runs out. */
bool weft_addresses_index_symbols(struct address_table *table);
bool weft_addresses_index_strings(struct address_table *table);

/* The last entry that is not above `address`, if that is within the table; else NULL. */
const struct named_address *weft_addresses_find(const struct address_table *table,
                                                uint64_t address);

/* Whether an entry of a table of symbols is code. */
static inline bool weft_addresses_is_code(const struct named_address *symbol)
{
    const char type = symbol->text[-2];
    return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

/* NULL if there is none. */
const char *weft_addresses_string(const struct address_table *table, uint64_t address);

/* Appends the name of the symbol that holds `address`; failing that, the address. */
void weft_addresses_append_symbol(const struct address_table *table, uint64_t address,
                                  bool with_offset, struct buffer *text);

void weft_addresses_release(struct address_table *table);

#endif
