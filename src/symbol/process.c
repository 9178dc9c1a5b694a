#include "symbol/process.h"

#include "base/bisect.h"

enum {
    MOST_ANCESTORS = 256
};

struct epoch *weft_process_change(struct process *process, int64_t time_ns, uint64_t serial)
{
    const size_t count = process->epochs.count;
    struct epoch epoch = count > 0 ? process->epochs.items[count - 1] : (struct epoch){0};
    process->epochs.count -= count > 0 && epoch.begin_ns == time_ns;
    epoch.begin_ns = time_ns;
    epoch.serial = serial;
    return VECTOR_PUSH(&process->epochs, epoch) ? &process->epochs.items[process->epochs.count - 1]
                                                : NULL;
}

const struct epoch *weft_process_epoch(const struct process *process, int64_t time_ns)
{
    const size_t place = BISECT(i, process ? process->epochs.count : 0,
                                process->epochs.items[i].begin_ns <= time_ns);
    return place > 0 ? &process->epochs.items[place - 1] : NULL;
}

static size_t count_regions_up_to(const struct process *process, uint64_t address)
{
    return BISECT(i, process->regions.count, process->regions.items[i].base <= address);
}

static struct mapping *mapping_at(const struct region *region, const struct epoch *epoch,
                                  int64_t time_ns)
{
    const size_t place =
        BISECT(i, region->mappings.count, region->mappings.items[i].serial <= epoch->serial);
    struct mapping *mapping = place > 0 ? &region->mappings.items[place - 1] : NULL;
    return mapping && mapping->serial >= epoch->birth_serial && time_ns < mapping->lifetime.end_ns
               ? mapping
               : NULL;
}

struct mapping *weft_process_current(const struct process *process, uint64_t base)
{
    const size_t count = count_regions_up_to(process, base);
    return count > 0 && process->regions.items[count - 1].base == base
               ? mapping_at(&process->regions.items[count - 1],
                            &process->epochs.items[process->epochs.count - 1], INT64_MAX - 1)
               : NULL;
}

bool weft_process_map(struct process *process, struct mapping mapping)
{
    size_t count = count_regions_up_to(process, mapping.base);
    if (count == 0 || process->regions.items[count - 1].base != mapping.base) {
        if (!VECTOR_RESERVE(&process->regions, process->regions.count + 1)) {
            return false;
        }
        struct region *place = &process->regions.items[count];
        memmove(place + 1, place, (process->regions.count++ - count++) * sizeof *place);
        *place = (struct region){.base = mapping.base};
    }
    process->largest_bytes = MAXIMUM(process->largest_bytes, mapping.size_bytes);
    mapping.serial = process->epochs.items[process->epochs.count - 1].serial;
    return VECTOR_PUSH(&process->regions.items[count - 1].mappings, mapping);
}

/* Unloading may go unrecorded, so of several mappings that hold the address the newest counts. */
static struct mapping *find_own(const struct process *process, const struct epoch *epoch,
                                uint64_t address, int64_t time_ns)
{
    struct mapping *found = NULL;
    for (size_t count = count_regions_up_to(process, address);
         count > 0 && address - process->regions.items[count - 1].base < process->largest_bytes;
         count--) {
        struct mapping *mapping = mapping_at(&process->regions.items[count - 1], epoch, time_ns);
        if (mapping && address - mapping->base < mapping->size_bytes &&
            (!found || mapping->serial > found->serial)) {
            found = mapping;
        }
    }
    return found;
}

struct mapping *weft_process_find(const struct process *process, uint64_t address, int64_t time_ns)
{
    const struct epoch *epoch = NULL;
    for (int depth = 0; depth < MOST_ANCESTORS && (epoch = weft_process_epoch(process, time_ns));
         depth++) {
        struct mapping *found = find_own(process, epoch, address, time_ns);
        if (found) {
            return found;
        }
        process = epoch->parent;
        time_ns = epoch->fork_ns;
    }
    return NULL;
}

void weft_process_release(struct process *process)
{
    for (size_t index = 0; index < process->regions.count; index++) {
        VECTOR_RELEASE(&process->regions.items[index].mappings);
    }
    VECTOR_RELEASE(&process->regions);
    VECTOR_RELEASE(&process->epochs);
}
