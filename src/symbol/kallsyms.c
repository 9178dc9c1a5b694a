/* Names for the kernel's addresses, from a list that is known to be of that kernel. */
#include <elf.h>

#include "base/text.h"
#include "symbol/stacks.h"

#define KERNEL_MAPPING "[kernel.kallsyms]"

enum {
    LARGEST_FUNCTION_BYTES = 1 << 20,
    LARGEST_KERNEL_BYTES = 256 << 20,
    NOTES_BYTES = 4096,
};

/* perf's mapping of the kernel itself; or NULL. */
static const struct mapping *find_kernel(const struct process *process)
{
    for (size_t i = 0; process && i < process->regions.count; i++) {
        const struct region *region = &process->regions.items[i];
        if (region->mappings.count > 0 &&
            weft_starts_with(region->mappings.items->name.path, KERNEL_MAPPING)) {
            return region->mappings.items;
        }
    }
    return NULL;
}

static bool is_running_here(const char *build_id)
{
    uint8_t notes[NOTES_BYTES];
    const size_t length = weft_file_peek("/sys/kernel/notes", notes, sizeof notes);
    Elf32_Nhdr note;
    for (uint64_t at = 0; at + sizeof note <= length;) {
        memcpy(&note, notes + at, sizeof note);
        const uint64_t content_at = at + sizeof note + (note.n_namesz + UINT64_C(3)) / 4 * 4;
        at = content_at + (note.n_descsz + UINT64_C(3)) / 4 * 4;
        if (at <= length && note.n_type == NT_GNU_BUILD_ID &&
            weft_is_build_id(build_id, notes + content_at, note.n_descsz)) {
            return true;
        }
    }
    return false;
}

/* 0 if there is none. */
static uint64_t address_of(const struct address_table *table, const char *name)
{
    for (size_t i = 0; i < table->entries.count; i++) {
        const struct named_address *entry = &table->entries.items[i];
        if (entry->text[0] == name[0] && strcmp(entry->text, name) == 0) {
            return entry->address;
        }
    }
    return 0;
}

/* The mapping's name ends in that of a symbol, and its offset is where that was. Since Linux 4.17
 * it also ends at a symbol. So another boot only moves the list, and another build does not fit. */
static bool fit_to(struct kallsyms *kallsyms, const struct mapping *kernel)
{
    const struct address_table *table = &kallsyms->own;
    const uint64_t listed = address_of(table, kernel->name.path + strlen(KERNEL_MAPPING));
    if (listed == 0 || kernel->offset_bytes == 0) {
        return true;
    }
    kallsyms->shift = kernel->offset_bytes - listed;
    const uint64_t end = kernel->base + kernel->size_bytes - kallsyms->shift;
    const uint64_t end_of_code = address_of(table, "_etext");
    return kernel->size_bytes > LARGEST_KERNEL_BYTES || end_of_code == 0 || end == end_of_code ||
           end == address_of(table, "_edata");
}

/* Empty if there is none. */
static const char *choose_file(struct depots *depots, const struct depot *depot,
                               const struct mapping *kernel)
{
    if (depot->kallsyms || !kernel) {
        return depot->kallsyms ? depot->kallsyms : "";
    }
    const char *cached = weft_depots_cached(depots, kernel->name.build_id, "kallsyms");
    return is_running_here(kernel->name.build_id)                 ? "/proc/kallsyms"
           : !cached || !*cached || weft_depot_has(depot, cached) ? cached
                                                                  : "";
}

static bool load(struct depots *depots, const struct space *space)
{
    struct code_trace *trace = space->trace;
    struct kallsyms *kallsyms = &trace->kallsyms;
    const struct found_trace *found = trace->trace->folders.items[0];
    if (found->format->kernel_symbols && !trace->trace->set->options.kallsyms) {
        /* Reading the events reports any damage. */
        if (found->format->kernel_symbols(found, &kallsyms->table, NULL) == WEFT_ERROR_MEMORY) {
            return false;
        }
        if (kallsyms->table->entries.count > 0) {
            return true;
        }
        kallsyms->table = NULL;
    }
    const struct mapping *kernel = find_kernel(space->process);
    const char *path = choose_file(depots, trace->depot, kernel);
    if (path && !*path) {
        return weft_depots_warn(depots,
                                "%s: no symbols for the kernel: give --kallsyms a copy of "
                                "/proc/kallsyms, made by root in the same boot",
                                trace->depot->path);
    }
    const char *cause = NULL;
    if (!path || !weft_depots_load(depots, trace->depot, path, &kallsyms->own.text, &cause) ||
        !weft_addresses_index_symbols(&kallsyms->own)) {
        return false;
    }
    if (!cause && kallsyms->own.entries.count == 0) {
        cause = "it holds no addresses, which only root may read";
    } else if (!cause && kernel && !fit_to(kallsyms, kernel)) {
        cause = "it is of another kernel than the one that was traced";
    }
    kallsyms->table = cause ? NULL : &kallsyms->own;
    return !cause || weft_depots_warn(depots, "%s: no symbols for the kernel: %s", path, cause);
}

bool weft_kallsyms_name(struct weft_stacks *stacks, const struct space *kernel, uint64_t address,
                        const char **name)
{
    struct kallsyms *kallsyms = &kernel->trace->kallsyms;
    *name = NULL;
    if (!kallsyms->is_sought) {
        kallsyms->is_sought = true;
        if (!load(&stacks->depots, kernel)) {
            return false;
        }
    }
    const struct address_table *table = kallsyms->table;
    const uint64_t listed = address - kallsyms->shift;
    /* Of several names for one address this is the last, as in perf. */
    const struct named_address *symbol = table ? weft_addresses_find(table, listed) : NULL;
    if (!symbol || !weft_addresses_is_code(symbol) ||
        listed - symbol->address >= LARGEST_FUNCTION_BYTES || strcmp(symbol->text, "_etext") == 0 ||
        strcmp(symbol->text, "_einittext") == 0) {
        return true;
    }
    /* A module's functions lie inside it, and in another boot they lie anywhere. */
    const struct mapping *holder = weft_process_find(kernel->process, address, kernel->time_ns);
    const bool is_module = holder && !weft_starts_with(holder->name.path, KERNEL_MAPPING);
    if (!is_module || (kallsyms->shift == 0 && symbol->address >= holder->base)) {
        *name = symbol->text;
    }
    return true;
}
