#include "format/ftrace/addresses.h"

#include <inttypes.h>
#include <string.h>

enum {
    LONGEST_SYMBOL_BYTES = 512 /* the kernel's own limit */
};

/* " T name\t[module]". Absolute symbols are not places, and Arm's `$x` mark kinds of code. */
static const char *parse_symbol(char *rest, const char *end)
{
    if (end - rest < 4 || rest[1] == 'A' || rest[1] == 'a' || rest[3] == '$') {
        return NULL;
    }
    char *name = rest + 3;
    const bool has_more = end[-1] == ']' || end[-1] <= ' ';
    const size_t length = has_more ? strcspn(name, " \t\r") : (size_t)(end - name);
    name[MINIMUM(length, LONGEST_SYMBOL_BYTES)] = '\0';
    return name;
}

/* ` : "text"`, in which only a newline, a tab and a quote are escaped. */
static const char *parse_string(char *rest, const char *line_end)
{
    char *start = strchr(rest, '"');
    const char *end = start ? memrchr(start, '"', (size_t)(line_end - start)) : NULL;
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

/* A kernel has over 100,000 symbols, and strtoull would be most of the time that they take. */
static char *parse_address(char *next, uint64_t *address)
{
    static const uint8_t above_value[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    uint64_t value = 0;
    next += next[0] == '0' && next[1] == 'x' ? 2 : 0;
    for (; above_value[(uint8_t)*next]; next++) {
        value = value << 4 | (above_value[(uint8_t)*next] - 1U);
    }
    *address = value;
    return next;
}

/* The kernel's own symbols come in order. Only those of modules, which follow, need sorting. */
static bool sort_entries(struct address_table *table)
{
    struct named_address *entries = table->entries.items;
    size_t front = MINIMUM(table->entries.count, 1);
    while (front < table->entries.count && entries[front - 1].address <= entries[front].address) {
        front++;
    }
    size_t back = table->entries.count - front;
    if (back == 0) {
        return true;
    }
    struct named_address *rest = malloc(back * sizeof *rest);
    if (!rest) {
        return false;
    }
    qsort(memcpy(rest, entries + front, back * sizeof *rest), back, sizeof *rest, compare_entries);
    while (back > 0) {
        struct named_address *last = &entries[front + back - 1];
        *last = front > 0 && entries[front - 1].address > rest[back - 1].address ? entries[--front]
                                                                                 : rest[--back];
    }
    free(rest);
    return true;
}

static ALWAYS_INLINE bool index_lines(struct address_table *table,
                                      const char *(*parse)(char *rest, const char *end))
{
    table->entries.count = 0;
    for (char *next = table->text.bytes; next;) {
        char *line = next;
        char *end = strchrnul(line, '\n');
        next = *end ? end + 1 : NULL;
        *end = '\0';
        uint64_t address = 0;
        char *rest = parse_address(line, &address);
        const char *text = address != 0 ? parse(rest, end) : NULL;
        if (text && !VECTOR_PUSH(&table->entries, (struct named_address){address, text})) {
            return false;
        }
    }
    return sort_entries(table);
}

bool weft_addresses_index_symbols(struct address_table *table)
{
    return index_lines(table, parse_symbol);
}

bool weft_addresses_index_strings(struct address_table *table)
{
    return index_lines(table, parse_string);
}

const struct named_address *weft_addresses_find(const struct address_table *table, uint64_t address)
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

/* Of several names for one address, ftrace's tools show the first. */
static const struct named_address *find(const struct address_table *table, uint64_t address)
{
    const struct named_address *entry = weft_addresses_find(table, address);
    while (entry && entry > table->entries.items && entry[-1].address == entry->address) {
        entry--;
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
