/* What DWARF says of an address: its function, its line, and what was inlined there. */
#include "symbol/binary_inside.h"

enum {
    DEEPEST_SCOPE = 2 * MOST_INLINED
};

struct search {
    struct binary *binary;
    uint64_t address;
    struct code_place *place;      /* or NULL */
    struct inlined_names *inlined; /* or NULL */
};

/* Rust nests functions in namespaces and types, and C++ has a lambda's inside its function. */
static bool list_functions(Dwarf_Die *parent, int depth, code_ranges *functions)
{
    Dwarf_Die child;
    for (int end = depth < DEEPEST_SCOPE ? dwarf_child(parent, &child) : 1; end == 0;
         end = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        Dwarf_Addr base = 0;
        struct code_range range = {.order = functions->count, .entry = child};
        for (ptrdiff_t next = 0;
             tag == DW_TAG_subprogram &&
             (next = dwarf_ranges(&child, next, &base, &range.begin, &range.end)) > 0;) {
            if (!VECTOR_PUSH(functions, range)) {
                return false;
            }
        }
        const bool may_hold = tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
                              tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type ||
                              tag == DW_TAG_class_type || tag == DW_TAG_enumeration_type;
        if (may_hold && !list_functions(&child, depth + 1, functions)) {
            return false;
        }
    }
    return true;
}

/* NULL when memory runs out. */
static const code_ranges *functions_of(struct binary *binary, Dwarf_Die *unit)
{
    code_ranges *functions = weft_map_get(&binary->functions, dwarf_dieoffset(unit));
    if (functions) {
        return functions;
    }
    functions = ARENA_NEW(&binary->arena, code_ranges);
    if (!functions || !weft_map_put(&binary->functions, dwarf_dieoffset(unit), functions)) {
        return NULL;
    }
    /* With -gsplit-dwarf the functions are in a file of their own, which libdw finds. */
    Dwarf_Die split = {0};
    (void)dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    const bool fits = list_functions(split.addr ? &split : unit, 0, functions);
    VECTOR_SORT(functions, weft_compare_ranges);
    return fits ? functions : NULL;
}

/* Moves `scope` to the outermost inlined code in it that holds the address. */
static bool enter_inlined(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    int end = dwarf_child(scope, &child);
    while (end == 0) {
        if (dwarf_haspc(&child, address) <= 0) {
            end = dwarf_siblingof(&child, &child);
        } else if (dwarf_tag(&child) != DW_TAG_inlined_subroutine) {
            end = dwarf_child(&child, &child);
        } else {
            *scope = child;
            return true;
        }
    }
    return false;
}

static struct source_line call_line(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word number = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0) {
        return (struct source_line){0};
    }
    return (struct source_line){dwarf_filesrc(files, (size_t)file, NULL, NULL), number};
}

static void fill_place(Dwarf_Die *unit, const struct code_range *range, uint64_t address,
                       struct code_place *place)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number = 0;
    if (line && dwarf_lineno(line, &number) == 0) {
        place->line = (struct source_line){dwarf_linesrc(line, NULL, NULL), (uint64_t)number};
    }
    if (!range) {
        return;
    }
    /* A function in several parts has no one start, so the symbol of the part stands. */
    Dwarf_Die scope = range->entry;
    Dwarf_Addr start = 0;
    if (dwarf_diename(&scope) && dwarf_lowpc(&scope, &start) == 0) {
        place->function = dwarf_diename(&scope);
        place->function_address = start;
    }
    if (enter_inlined(&scope, address)) {
        place->call = call_line(unit, &scope);
    }
}

static void fill_inlined(Dwarf_Die scope, uint64_t address, struct inlined_names *inlined)
{
    while (inlined->count < MOST_INLINED && enter_inlined(&scope, address)) {
        Dwarf_Attribute attribute;
        const char *name =
            dwarf_formstring(dwarf_attr_integrate(&scope, DW_AT_linkage_name, &attribute));
        inlined->names[inlined->count] = name = name ? name : dwarf_diename(&scope);
        inlined->count += name != NULL;
    }
}

static bool search_units(void *context)
{
    const struct search *search = context;
    const struct code_range *range = weft_find_range(&search->binary->units, search->address);
    if (!range) {
        return true;
    }
    Dwarf_Die unit = range->entry;
    const code_ranges *functions = functions_of(search->binary, &unit);
    range = functions ? weft_find_range(functions, search->address) : NULL;
    if (search->place) {
        fill_place(&unit, range, search->address, search->place);
    } else if (range) {
        fill_inlined(range->entry, search->address, search->inlined);
    }
    return functions != NULL;
}

bool weft_binary_locate(struct binary *binary, uint64_t address, struct code_place *place)
{
    const struct code_range *symbol = weft_find_range(&binary->symbols, address);
    *place = symbol ? (struct code_place){.function = symbol->function,
                                          .function_address = symbol->begin}
                    : (struct code_place){0};
    return weft_guard_libdw(search_units, &(struct search){binary, address, place, NULL});
}

bool weft_binary_inlined(struct binary *binary, uint64_t address, struct inlined_names *inlined)
{
    inlined->count = 0;
    return weft_guard_libdw(search_units, &(struct search){binary, address, NULL, inlined});
}
