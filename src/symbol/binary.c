#include "symbol/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/vector.h"

enum {
    DEEPEST_SCOPE = 64
};

/* The code of a function symbol, or part of that of a compilation unit. */
struct code_range {
    uint64_t begin;
    uint64_t end;
    size_t order; /* in the file; of several ranges that begin together, the first counts */
    const char *function;
    Dwarf_Off unit;
};

typedef VECTOR(struct code_range) code_ranges;

struct binary {
    Elf *elf;
    Dwarf *dwarf; /* or NULL */
    code_ranges symbols;
    code_ranges units;
};

/* When memory runs out, libdw either ends the process, unless its handler jumps away, or reports
 * something as absent, which only errno tells from the truth. The handler gets no argument. */
static _Thread_local jmp_buf *way_out;

static __attribute__((noreturn)) void leave_libdw(void)
{
    longjmp(*way_out, 1);
}

/* False when memory runs out, which is also what false from `work` means. */
static bool guard(bool (*work)(void *context), void *context)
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

static int compare_ranges(const void *left, const void *right)
{
    const struct code_range *a = left;
    const struct code_range *b = right;
    return a->begin != b->begin ? COMPARE(a->begin, b->begin) : COMPARE(b->order, a->order);
}

static const struct code_range *find_range(const code_ranges *ranges, uint64_t address)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].begin <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 && address < ranges->items[low - 1].end ? &ranges->items[low - 1] : NULL;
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
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB) {
        return true;
    }
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(table, index, &symbol); index++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) {
            continue;
        }
        /* On ARM the lowest bit marks Thumb code. */
        const uint64_t begin = symbol.st_value & ~(uint64_t)is_arm;
        const struct code_range range = {
            .begin = begin,
            .end = end_of_symbol(binary->elf, &symbol, begin),
            .order = (size_t)index,
            .function = elf_strptr(binary->elf, header.sh_link, symbol.st_name),
        };
        if (!VECTOR_PUSH(&binary->symbols, range)) {
            return false;
        }
    }
    return true;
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
            const struct code_range range = {begin, end, binary->units.count, NULL,
                                             dwarf_dieoffset(&unit)};
            /* The linker moves the code that it discards to 0. */
            const bool is_code = begin < end && (begin > 0 || find_range(&binary->symbols, 0));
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

static bool list_code(void *context)
{
    struct binary *binary = context;
    GElf_Ehdr header;
    const bool is_arm = gelf_getehdr(binary->elf, &header) && header.e_machine == EM_ARM;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        if (!list_symbols(binary, section, is_arm)) {
            return false;
        }
    }
    VECTOR_SORT(&binary->symbols, compare_ranges);
    if (binary->dwarf) {
        (void)dwarf_new_oom_handler(binary->dwarf, leave_libdw);
        if (!list_units(binary)) {
            return false;
        }
    }
    VECTOR_SORT(&binary->units, compare_ranges);
    return true;
}

static enum weft_status load(struct binary *binary, const char *path, struct weft_error **error)
{
    TRY(weft_binary_check_support(error));
    TRY(read_elf(binary, path, error));
    return guard(list_code, binary) ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_binary_open(const char *path, struct binary **binary,
                                  struct weft_error **error)
{
    struct binary *made = calloc(1, sizeof *made);
    const enum weft_status status = made ? load(made, path, error) : weft_fail_memory(error);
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

/* Finds the outermost entry with `tag` that holds the address. Namespaces state no addresses. */
static bool find_entry(Dwarf_Die *parent, int tag, uint64_t address, int depth, Dwarf_Die *found)
{
    Dwarf_Die child;
    for (int end = depth < DEEPEST_SCOPE ? dwarf_child(parent, &child) : 1; end == 0;
         end = dwarf_siblingof(&child, &child)) {
        const bool holds_address = dwarf_haspc(&child, address) > 0;
        if (holds_address && dwarf_tag(&child) == tag) {
            *found = child;
            return true;
        }
        if ((holds_address || dwarf_tag(&child) == DW_TAG_namespace) &&
            find_entry(&child, tag, address, depth + 1, found)) {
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

static void locate_in_unit(Dwarf_Die *unit, uint64_t address, struct code_place *place)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number = 0;
    if (line && dwarf_lineno(line, &number) == 0) {
        place->line = (struct source_line){dwarf_linesrc(line, NULL, NULL), (uint64_t)number};
    }
    /* With -gsplit-dwarf the functions are in a file of their own, which libdw finds. */
    Dwarf_Die split = {0};
    (void)dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    Dwarf_Die function;
    if (!find_entry(split.addr ? &split : unit, DW_TAG_subprogram, address, 0, &function)) {
        return;
    }
    /* A function in several parts has no one start, so the symbol of the part stands. */
    Dwarf_Addr start = 0;
    if (dwarf_diename(&function) && dwarf_lowpc(&function, &start) == 0) {
        place->function = dwarf_diename(&function);
        place->function_address = start;
    }
    Dwarf_Die inlined;
    if (find_entry(&function, DW_TAG_inlined_subroutine, address, 0, &inlined)) {
        place->call = call_line(unit, &inlined);
    }
}

struct search {
    const struct binary *binary;
    uint64_t address;
    struct code_place *place;
};

static bool search_units(void *context)
{
    const struct search *search = context;
    const struct code_range *range = find_range(&search->binary->units, search->address);
    Dwarf_Die unit;
    if (range && dwarf_offdie(search->binary->dwarf, range->unit, &unit)) {
        locate_in_unit(&unit, search->address, search->place);
    }
    return true;
}

bool weft_binary_locate(const struct binary *binary, uint64_t address, struct code_place *place)
{
    const struct code_range *symbol = find_range(&binary->symbols, address);
    *place = symbol ? (struct code_place){.function = symbol->function,
                                          .function_address = symbol->begin}
                    : (struct code_place){0};
    return guard(search_units, &(struct search){binary, address, place});
}

void weft_binary_close(struct binary *binary)
{
    if (binary) {
        dwarf_end(binary->dwarf);
        elf_end(binary->elf);
        VECTOR_RELEASE(&binary->symbols);
        VECTOR_RELEASE(&binary->units);
        free(binary);
    }
}
