#include "io/identity.h"

#include <elf.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>

#include "base/compiler.h"

struct search {
    struct sha256_ctx *sum;
    bool has_build;
};

static void add_build_id(struct search *search, const uint8_t *notes, size_t length, size_t align)
{
    for (ElfW(Nhdr) note; length >= sizeof note;) {
        memcpy(&note, notes, sizeof note);
        const size_t start = (size_t)weft_align_up(sizeof note + note.n_namesz, align);
        if (note.n_type == NT_GNU_BUILD_ID && start + note.n_descsz <= length) {
            sha256_update(search->sum, note.n_descsz, notes + start);
            search->has_build = true;
        }
        const size_t size = MINIMUM((size_t)weft_align_up(start + note.n_descsz, align), length);
        notes += size;
        length -= size;
    }
}

/* Of the program or library that holds this code. */
static int add_own_build(struct dl_phdr_info *object, size_t size, void *search)
{
    (void)size;
    bool is_own = false;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        is_own |= part->p_type == PT_LOAD &&
                  (uintptr_t)add_own_build - object->dlpi_addr - part->p_vaddr < part->p_memsz;
    }
    for (size_t i = 0; is_own && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        if (part->p_type == PT_NOTE) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives a number */
            add_build_id(search, (const uint8_t *)(object->dlpi_addr + part->p_vaddr),
                         part->p_memsz, MAXIMUM(part->p_align, 4));
        }
    }
    return is_own;
}

bool weft_digest_build(struct sha256_ctx *sum)
{
    struct search search = {sum, false};
    (void)dl_iterate_phdr(add_own_build, &search);
    return search.has_build;
}

bool weft_digest_file(struct sha256_ctx *sum, const char *path, time_t *changed)
{
    struct stat file = {0};
    const bool is_regular = stat(path, &file) == 0 && S_ISREG(file.st_mode);
    DIGEST_NUMBERS(sum, file.st_dev, file.st_ino, (uint64_t)file.st_size,
                   (uint64_t)file.st_mtim.tv_sec, (uint64_t)file.st_mtim.tv_nsec,
                   (uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec);
    if (changed) {
        *changed = MAXIMUM(*changed, file.st_ctim.tv_sec);
    }
    return is_regular;
}
