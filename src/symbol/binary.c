#include "symbol/binary_inside.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/bisect.h"
#include "base/error.h"

/* When memory runs out, libdw either ends the process, unless its handler jumps away, or reports
 * something as absent, which only errno tells from the truth. The handler gets no argument. */
static _Thread_local jmp_buf *way_out;

static __attribute__((noreturn)) void leave_libdw(void)
{
    longjmp(*way_out, 1);
}

bool weft_guard_libdw(bool (*work)(void *context), void *context)
{
    jmp_buf here;
    way_out = &here;
    errno = 0;
    if (setjmp(here) != 0) {
        way_out = NULL;
        return false;
    }
    const bool is_done = work(context);
    way_out = NULL;
    return is_done && errno != ENOMEM;
}

enum weft_status weft_binary_check_support(struct weft_error **error)
{
    return elf_version(EV_CURRENT) != EV_NONE
               ? WEFT_OK
               : weft_fail(error, WEFT_ERROR_UNSUPPORTED, "libelf is too old");
}

int weft_compare_ranges(const void *left, const void *right)
{
    const struct code_range *a = left;
    const struct code_range *b = right;
    return a->begin != b->begin ? COMPARE(a->begin, b->begin) : COMPARE(b->order, a->order);
}

const struct code_range *weft_find_range(const code_ranges *ranges, uint64_t address)
{
    const size_t place = BISECT(i, ranges->count, ranges->items[i].begin <= address);
    return place > 0 && address < ranges->items[place - 1].end ? &ranges->items[place - 1] : NULL;
}

/* A function written in assembly may state no size, and then ends with its section. */
static uint64_t end_of_symbol(Elf *elf, const GElf_Sym *symbol, uint64_t begin)
{
    GElf_Shdr section;
    if (symbol->st_size == 0 && gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section)) {
        return section.sh_addr + section.sh_size;
    }
    return begin + symbol->st_size;
}

static bool list_symbols(struct binary *binary, Elf_Scn *section, bool is_arm)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)) {
        return true;
    }
    code_ranges *list = header.sh_type == SHT_SYMTAB ? &binary->symbols : &binary->exports;
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(table, index, &symbol); index++) {
        const int binding = GELF_ST_BIND(symbol.st_info);
        /* In a stripped file, what follows a function of no size may be any other. */
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
            (symbol.st_size == 0 && header.sh_type == SHT_DYNSYM)) {
            continue;
        }
        /* On ARM the lowest bit marks Thumb code. */
        const uint64_t begin = symbol.st_value & ~(uint64_t)is_arm;
        const struct code_range range = {
            .begin = begin,
            .end = end_of_symbol(binary->elf, &symbol, begin),
            .order = (size_t)index,
            .function = elf_strptr(binary->elf, header.sh_link, symbol.st_name),
            .rank = 4 * (symbol.st_size > 0) + 2 * (binding != STB_WEAK) + (binding == STB_GLOBAL),
        };
        if (range.function && !VECTOR_PUSH(list, range)) {
            return false;
        }
    }
    return true;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    (void)elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *own =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (own && strcmp(own, name) == 0) {
            return section;
        }
    }
    return NULL;
}

/* A stub of the PLT has no symbol. On x86-64 it is a jump through a slot, whose relocation has. */
static bool list_stubs(struct binary *binary)
{
    enum {
        STUB_BYTES = 16,
        JUMP_BYTES = 6,
    };
    GElf_Shdr stubs;
    GElf_Shdr header;
    Elf_Scn *separate = find_section(binary->elf, ".plt.sec", &stubs);
    const Elf_Data *code =
        elf_getdata(separate ? separate : find_section(binary->elf, ".plt", &stubs), NULL);
    Elf_Data *relocations = elf_getdata(find_section(binary->elf, ".rela.plt", &header), NULL);
    Elf_Scn *symbols = relocations ? elf_getscn(binary->elf, header.sh_link) : NULL;
    if (!code || !code->d_buf || !gelf_getshdr(symbols, &header)) {
        return true;
    }
    struct map names = {0};
    bool fits = true;
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int index = 0; fits && gelf_getrela(relocations, index, &relocation); index++) {
        char *name =
            gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info), &symbol)
                ? elf_strptr(binary->elf, header.sh_link, symbol.st_name)
                : NULL;
        fits = !name || !*name || weft_map_put(&names, relocation.r_offset, name);
    }
    for (size_t at = 0; fits && at + STUB_BYTES <= code->d_size; at += STUB_BYTES) {
        const char *stub = (const char *)code->d_buf + at;
        const char *jump = memmem(stub, STUB_BYTES - sizeof(int32_t), "\xff\x25", 2);
        uint32_t distance = 0;
        memcpy(&distance, jump ? jump + 2 : stub, sizeof distance);
        const uint64_t begin = stubs.sh_addr + at;
        const char *name = jump
                               ? weft_map_get(&names, begin + (uint64_t)(jump - stub) + JUMP_BYTES +
                                                          (uint64_t)(int32_t)le32toh(distance))
                               : NULL;
        if (name) {
            name = weft_arena_printf(&binary->arena, "%s@plt", name);
            fits = name &&
                   VECTOR_PUSH(&binary->stubs,
                               ((struct code_range){begin, begin + STUB_BYTES, .function = name}));
        }
    }
    weft_map_release(&names);
    return fits;
}

/* libdw's own look-up needs .debug_aranges, which clang leaves out. */
static bool list_units(struct binary *binary)
{
    Dwarf_Die unit;
    for (Dwarf_CU *cursor = NULL;
         dwarf_get_units(binary->dwarf, cursor, &cursor, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Addr base = 0;
        Dwarf_Addr begin = 0;
        Dwarf_Addr end = 0;
        /* libdw 0.188 hands out a unit whose tables it could not allocate. */
        if (errno == ENOMEM) {
            return false;
        }
        /* A unit of an unknown version has no entry. */
        for (ptrdiff_t next = 0;
             unit.addr && (next = dwarf_ranges(&unit, next, &base, &begin, &end)) > 0;) {
            const struct code_range range = {begin, end, binary->units.count, .entry = unit};
            /* The linker moves the code that it discards to 0. */
            const bool is_code = begin < end && (begin > 0 || weft_find_range(&binary->symbols, 0));
            if (is_code && !VECTOR_PUSH(&binary->units, range)) {
                return false;
            }
        }
    }
    return true;
}

/* The file is read whole, since a mapping would turn a later `cp` over it into SIGBUS. libdw notes
 * its folder from the descriptor, to find the files that it refers to. No descriptor is kept, since
 * a trace may name any number of binaries. */
static enum weft_status read_elf(struct binary *binary, const char *path, struct weft_error **error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        return weft_fail_errno(error, errno, path, "open");
    }
    struct stat file;
    errno = 0;
    if (fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode)) {
        binary->elf = elf_begin(descriptor, ELF_C_READ, NULL);
    }
    bool is_elf = elf_kind(binary->elf) == ELF_K_ELF && elf_rawfile(binary->elf, NULL);
    if (is_elf) {
        binary->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
        is_elf = elf_cntl(binary->elf, ELF_C_FDDONE) == 0;
    }
    const bool lacks_memory = errno == ENOMEM;
    close(descriptor);
    if (lacks_memory) {
        return weft_fail_memory(error);
    }
    return is_elf ? WEFT_OK : weft_fail_in(error, WEFT_ERROR_INVALID, path, "not an ELF file");
}

static enum weft_status read_member(struct binary *binary, struct input_file member,
                                    struct weft_error **error)
{
    TRY(weft_file_read_whole(&member, SIZE_MAX / 2, &binary->content, error));
    errno = 0;
    binary->elf = elf_memory(binary->content.bytes, binary->content.length);
    const bool is_elf = elf_kind(binary->elf) == ELF_K_ELF;
    binary->dwarf = is_elf ? dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL) : NULL;
    if (errno == ENOMEM) {
        return weft_fail_memory(error);
    }
    return is_elf ? WEFT_OK
                  : weft_fail_in(error, WEFT_ERROR_INVALID, member.path, "not an ELF file");
}

static bool list_code(void *context)
{
    struct binary *binary = context;
    GElf_Ehdr header;
    binary->machine = gelf_getehdr(binary->elf, &header) ? header.e_machine : EM_NONE;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        if (!list_symbols(binary, section, binary->machine == EM_ARM)) {
            return false;
        }
    }
    VECTOR_SORT(&binary->symbols, weft_compare_ranges);
    VECTOR_SORT(&binary->exports, weft_compare_ranges);
    if (binary->machine == EM_X86_64 && !list_stubs(binary)) {
        return false;
    }
    if (binary->dwarf) {
        (void)dwarf_new_oom_handler(binary->dwarf, leave_libdw);
        if (!list_units(binary)) {
            return false;
        }
    }
    VECTOR_SORT(&binary->units, weft_compare_ranges);
    return true;
}

static enum weft_status load(struct binary *binary, const struct input_file *file,
                             struct weft_error **error)
{
    TRY(weft_binary_check_support(error));
    TRY(file->is_member ? read_member(binary, *file, error) : read_elf(binary, file->path, error));
    return weft_guard_libdw(list_code, binary) ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_binary_open(const struct input_file *file, struct binary **binary,
                                  struct weft_error **error)
{
    struct binary *made = calloc(1, sizeof *made);
    const enum weft_status status = made ? load(made, file, error) : weft_fail_memory(error);
    if (status != WEFT_OK) {
        weft_binary_close(made);
        made = NULL;
    }
    *binary = made;
    return status;
}

bool weft_binary_has_dwarf(const struct binary *binary)
{
    return binary->units.count > 0;
}

size_t weft_binary_build_id(const struct binary *binary, const void **bytes)
{
    const ssize_t length = dwelf_elf_gnu_build_id(binary->elf, bytes);
    return (size_t)MAXIMUM(length, 0);
}

uint32_t weft_binary_checksum(const struct binary *binary)
{
    size_t length = 0;
    const char *bytes = elf_rawfile(binary->elf, &length);
    return (uint32_t)crc32_z(0, (const Bytef *)bytes, length);
}

bool weft_binary_debug_link(const struct binary *binary, const char **name, uint32_t *checksum)
{
    GElf_Word stated = 0;
    *name = dwelf_elf_gnu_debuglink(binary->elf, &stated);
    *checksum = stated;
    return *name != NULL;
}

bool weft_binary_address_of(const struct binary *binary, uint64_t offset_bytes, uint64_t *address)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(binary->elf, index, &segment); index++) {
        if (segment.p_type == PT_LOAD && offset_bytes - segment.p_offset < segment.p_filesz) {
            *address = offset_bytes - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

/* As perf chooses among the names of one function. */
static bool is_better_name(const struct code_range *a, const struct code_range *b)
{
    const size_t a_prefix = strspn(a->function, "_");
    const size_t b_prefix = strspn(b->function, "_");
    return a->rank != b->rank     ? a->rank > b->rank
           : a_prefix != b_prefix ? a_prefix < b_prefix
                                  : strlen(a->function) > strlen(b->function);
}

const char *weft_binary_symbol(const struct binary *binary, uint64_t address)
{
    const code_ranges *const tables[] = {&binary->stubs, &binary->symbols, &binary->exports};
    const struct code_range *best = NULL;
    for (size_t i = 0; !best && i < COUNT_OF(tables); i++) {
        const struct code_range *alias = best = weft_find_range(tables[i], address);
        while (best && alias > tables[i]->items && (--alias)->begin == best->begin) {
            best = is_better_name(alias, best) ? alias : best;
        }
    }
    return best && address < best->end ? best->function : NULL;
}

void weft_binary_close(struct binary *binary)
{
    if (binary) {
        for (size_t i = 0; i < binary->functions.capacity; i++) {
            code_ranges *functions = binary->functions.entries[i].value;
            if (functions) {
                VECTOR_RELEASE(functions);
            }
        }
        weft_map_release(&binary->functions);
        weft_map_release(&binary->unwind_rules);
        weft_arena_release(&binary->arena);
        dwarf_cfi_end(binary->cfi);
        dwarf_end(binary->dwarf);
        elf_end(binary->elf);
        VECTOR_RELEASE(&binary->symbols);
        VECTOR_RELEASE(&binary->exports);
        VECTOR_RELEASE(&binary->stubs);
        VECTOR_RELEASE(&binary->units);
        weft_buffer_release(&binary->content);
        free(binary);
    }
}
