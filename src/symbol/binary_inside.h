/* The inside of a binary, for the files that call libdw. */
#ifndef WEFT_SYMBOL_BINARY_INSIDE_H
#define WEFT_SYMBOL_BINARY_INSIDE_H

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "symbol/binary.h"

/* The code of a symbol, or part of that of a compilation unit or of one of its functions. */
struct code_range {
    uint64_t begin;
    uint64_t end;
    size_t order; /* in the file; of several ranges that begin together, the first is found */
    const char *function;
    int rank; /* of a symbol among its aliases */
    Dwarf_Die entry;
};

typedef VECTOR(struct code_range) code_ranges;

struct binary {
    struct buffer content; /* of an archive's member */
    Elf *elf;
    unsigned machine;
    Dwarf *dwarf;   /* or NULL */
    Dwarf_CFI *cfi; /* of .eh_frame; NULL until it is needed */
    code_ranges symbols;
    code_ranges exports; /* which stripping leaves */
    code_ranges stubs;
    code_ranges units;
    struct map functions; /* code_ranges, for each unit that was searched */
    struct map unwind_rules;
    struct arena arena;
};

int weft_compare_ranges(const void *left, const void *right);
const struct code_range *weft_find_range(const code_ranges *ranges, uint64_t address);

/* False when memory runs out, which is also what false from `work` means. */
bool weft_guard_libdw(bool (*work)(void *context), void *context);

#endif
