#include "format/ftrace/addresses.h"

#include <inttypes.h>
#include <string.h>

enum {
    LONGEST_SYMBOL_BYTES = 512 /* the kernel's own limit */
};

/* " T name\t[module]". Absolute symbols are not places, and Arm's `$x` mark kinds of code. */
static const char *parse_symbol(char *rest)
{
    if (strnlen(rest, 4) < 4 || rest[1] == 'A' || rest[1] == 'a' || rest[3] == '$') {
        return NULL;
    }
    char *name = rest + 3;
    const size_t length = strcspn(name, " \t");
    name[MINIMUM(length, LONGEST_SYMBOL_BYTES)] = '\0';
    return name;
}

/* ` : "text"`, in which only a newline, a tab and a quote are escaped. */
static const char *parse_string(char *rest)
{
    char *start = strchr(rest, '"');
    const char *end = strrchr(rest, '"');
    if (start == end) {
        return NULL;
    }
    char *out = start;
    for (const char *in = start + 1; in < end; in++) {
        const bool is_escape = *in == '\\' && in + 1 < end && strchr("nt\"", in[1]);
        in += is_escape;
        *out++ = (char)(is_escape && *in == 'n' ? '\n' : is_escape && *in == 't' ? '\t' : *in);
    }
    *out = '\0';
    return start;
}

/* Of two names for one address, the first in the file comes first. */
static int compare_entries(const void *left, const void *right)
{
    const struct named_address *a = left;
    const struct named_address *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->text, b->text);
}

static bool index_lines(struct address_table *table, const char *(*parse)(char *rest))
{
    table->entries.count = 0;
    for (char *next = table->text.bytes; next;) {
        char *rest = NULL;
        const uint64_t address = strtoull(strsep(&next, "\n"), &rest, 16);
        const char *text = address != 0 ? parse(rest) : NULL;
        if (text && !VECTOR_PUSH(&table->entries, (struct named_address){address, text})) {
            return false;
        }
    }
    VECTOR_SORT(&table->entries, compare_entries);
    struct named_address *entries = table->entries.items;
    size_t kept = 0;
    for (size_t i = 0; i < table->entries.count; i++) {
        if (kept == 0 || entries[i].address != entries[kept - 1].address) {
            entries[kept++] = entries[i];
        }
    }
    table->entries.count = kept;
    return true;
}

bool weft_addresses_index_symbols(struct address_table *table)
{
    return index_lines(table, parse_symbol);
}

bool weft_addresses_index_strings(struct address_table *table)
{
    return index_lines(table, parse_string);
}

/* The last that is not above `address`, if that is within the table. */
static const struct named_address *find(const struct address_table *table, uint64_t address)
{
    const struct named_address *entry = table->entries.items;
    size_t count = table->entries.count;
    if (count == 0 || address < entry->address || address > entry[count - 1].address) {
        return NULL;
    }
    for (; count > 1; count -= count / 2) {
        entry += entry[count / 2].address <= address ? count / 2 : 0;
    }
    return entry;
}

const char *weft_addresses_string(const struct address_table *table, uint64_t address)
{
    const struct named_address *entry = find(table, address);
    return entry && entry->address == address ? entry->text : NULL;
}

void weft_addresses_append_symbol(const struct address_table *table, uint64_t address,
                                  bool with_offset, struct buffer *text)
{
    const struct named_address *entry = find(table, address);
    if (!entry) {
        weft_buffer_printf(text, "0x%" PRIx64, address);
    } else if (with_offset) {
        weft_buffer_printf(text, "%s+0x%" PRIx64, entry->text, address - entry->address);
    } else {
        weft_buffer_append_text(text, entry->text);
    }
}

void weft_addresses_release(struct address_table *table)
{
    weft_buffer_release(&table->text);
    VECTOR_RELEASE(&table->entries);
}
