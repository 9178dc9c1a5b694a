/* Version 7 says where each CPU's data lie only after them, so a cut takes that away. They are in
 * the order of the CPUs, each from the start of a page, and the statistics say which had any. */
#include "base/limits.h"
#include "format/ftrace/cursor.h"
#include "format/ftrace/page.h"

/* Sets where the CPU's chunks end. */
static enum weft_status follow_chunks(struct dat *dat, struct cpu_data *cpu,
                                      struct weft_error **error)
{
    struct dat_cursor cursor = weft_dat_cursor(dat, cpu->offset_bytes, "", NULL);
    uint64_t count = weft_dat_take_number(&cursor, CHUNK_COUNT_BYTES);
    cpu->offset_bytes += CHUNK_COUNT_BYTES;
    /* The count is written last. */
    count = count > 0 ? count : UINT64_MAX;
    struct block block = {.dat = dat, .cpu = cpu, .next_offset_bytes = cpu->offset_bytes};
    struct weft_error *failure = NULL;
    enum weft_status status = WEFT_OK;
    for (; count > 0 && status == WEFT_OK; count--) {
        status = weft_block_advance(&block, 0, &failure);
    }
    cpu->end_bytes = status == WEFT_OK ? block.next_offset_bytes : cpu->end_bytes;
    status = status == WEFT_OK || weft_is_damage(status) ? WEFT_OK : weft_fail_like(error, failure);
    weft_error_destroy(failure);
    return status;
}

/* Sets where the CPU's pages end: once they have given its events, or where time goes back. */
static enum weft_status follow_pages(struct block *block, struct cpu_data *cpu, uint64_t events,
                                     struct weft_error **error)
{
    const uint64_t end = MINIMUM(cpu->end_bytes, block->dat->file->size_bytes);
    for (uint64_t time = 0, met = 0; block->next_offset_bytes < end;) {
        TRY(weft_block_advance(block, cpu->page_bytes, error));
        TRY(weft_block_load(block, error));
        struct page page;
        if (weft_page_open(block, 0, block->plain_bytes, &page) || page.walk.time == 0) {
            continue;
        }
        if (page.walk.time < time) {
            cpu->end_bytes = block->offset_bytes;
            break;
        }
        time = page.walk.time;
        for (struct record record;
             weft_page_next(&page.walk, block->dat->abi.big_endian, &record);) {
            met++;
        }
        if (met == events && !page.is_cut) {
            cpu->end_bytes = block->next_offset_bytes;
            break;
        }
    }
    return WEFT_OK;
}

/* `cpu` has what they all share, and the place of them all. */
static enum weft_status find_cpus(struct dat *dat, struct cpu_data cpu, struct weft_error **error)
{
    const uint64_t end_bytes = cpu.end_bytes;
    for (; cpu.cpu < MINIMUM(dat->cpu_count, LIMIT_CPUS); cpu.cpu++) {
        const struct cpu_stats *stats = weft_dat_stats(dat, cpu.instance, cpu.cpu);
        if (stats && stats->events == 0) {
            continue;
        }
        cpu.offset_bytes = weft_align_up(cpu.offset_bytes, cpu.page_bytes);
        cpu.end_bytes = end_bytes;
        if (cpu.offset_bytes >= MINIMUM(end_bytes, dat->file->size_bytes)) {
            if (end_bytes <= dat->file->size_bytes) {
                break;
            }
            cpu.end_bytes = cpu.offset_bytes + cpu.page_bytes;
        }
        struct block block = {.dat = dat, .cpu = &cpu, .next_offset_bytes = cpu.offset_bytes};
        const enum weft_status status =
            cpu.is_compressed
                ? follow_chunks(dat, &cpu, error)
                : follow_pages(&block, &cpu, stats ? stats->events : UINT64_MAX, error);
        weft_block_release(&block);
        TRY(status);
        if (!VECTOR_PUSH(&dat->cpus, cpu)) {
            return weft_fail_memory(error);
        }
        cpu.offset_bytes = cpu.end_bytes;
    }
    return WEFT_OK;
}

enum weft_status weft_dat_recover_buffer(struct dat *dat, uint64_t offset_bytes,
                                         struct weft_error **error)
{
    struct cpu_data cpu = {.page_bytes = dat->page_bytes};
    while (cpu.instance < dat->instances.count && dat->instances.items[cpu.instance].is_described) {
        cpu.instance++;
    }
    struct dat_cursor cursor = weft_dat_cursor(dat, offset_bytes, "", NULL);
    struct section section = weft_dat_take_section_header(&cursor);
    while (cursor.status == WEFT_OK && section.id != SECTION_BUFFER) {
        (void)weft_dat_take_part(&cursor, section.size_bytes);
        section = weft_dat_take_section_header(&cursor);
    }
    if (cursor.status != WEFT_OK || cpu.instance == dat->instances.count) {
        return WEFT_OK;
    }
    /* Its size, too, is written last. */
    const bool is_whole =
        section.size_bytes > 0 && section.size_bytes <= cursor.end - cursor.position;
    cpu.is_compressed = section.is_compressed;
    cpu.offset_bytes = cursor.position;
    cpu.end_bytes = is_whole ? cursor.position + section.size_bytes : cursor.end + 1;
    return find_cpus(dat, cpu, error);
}
