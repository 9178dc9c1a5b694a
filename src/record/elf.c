#include "record/elf.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    NOTE_SDT = 3,
    MOST_BUILD_ID_BYTES = 64,
};

struct examination {
    struct session *session;
    Elf *elf;
    const char *function;
    struct binary_facts *facts;
    uint64_t sdt_base; /* the address of .stapsdt.base, or 0 */
};

/* 0 if the file does not hold that address. */
static uint64_t offset_of(Elf *elf, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
            return address - segment.p_vaddr + segment.p_offset;
        }
    }
    return 0;
}

static void add_function(const struct examination *examination, uint64_t address)
{
    struct binary_facts *facts = examination->facts;
    const struct probe_site site = {.offset_bytes = offset_of(examination->elf, address)};
    bool is_new = site.offset_bytes > 0;
    for (size_t i = 0; i < facts->functions.count; i++) {
        is_new &= facts->functions.items[i].offset_bytes != site.offset_bytes;
    }
    examination->session->out_of_memory |= is_new && !VECTOR_PUSH(&facts->functions, site);
}

/* The compiler may rename a function that it has specialised, but `.cold` and `.part` are pieces.
 */
static bool is_function(const char *symbol, const char *function)
{
    const char *rest = symbol + strlen(function);
    return strncmp(symbol, function, strlen(function)) == 0 &&
           (!*rest || *rest == '@' ||
            (*rest == '.' && !strstr(rest, ".cold") && !strstr(rest, ".part")));
}

/* `symbols` is the binary, or its separate symbols. */
static void find_functions(const struct examination *examination, Elf *symbols)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(symbols, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)) {
            continue;
        }
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(symbols, header.sh_link, symbol.st_name);
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && name &&
                is_function(name, examination->function)) {
                add_function(examination, symbol.st_value);
            }
        }
    }
}

static void find_separate_functions(const struct examination *examination)
{
    int descriptor = open(examination->facts->debug_path, O_RDONLY | O_CLOEXEC);
    Elf *symbols = descriptor >= 0 ? elf_begin(descriptor, ELF_C_READ, NULL) : NULL;
    if (symbols) {
        find_functions(examination, symbols);
        elf_end(symbols);
    }
    weft_close_descriptor(&descriptor);
}

/* Three addresses, then three texts. The second address shows how far the binary was moved since.
 */
static void take_sdt(const struct examination *examination, const char *note, size_t length)
{
    const size_t width = gelf_getclass(examination->elf) == ELFCLASS64 ? 8 : 4;
    uint64_t addresses[3] = {0};
    const char *texts[3] = {0};
    size_t at = 3 * width;
    for (size_t i = 0; i < 3; i++) {
        if (at >= length || !memchr(note + at, '\0', length - at)) {
            return;
        }
        uint32_t narrow = 0;
        memcpy(width == 8 ? (void *)&addresses[i] : &narrow, note + i * width, width);
        addresses[i] |= narrow;
        texts[i] = weft_session_text(examination->session, "%s", note + at);
        at += strlen(note + at) + 1;
    }
    const uint64_t shift = examination->sdt_base ? examination->sdt_base - addresses[1] : 0;
    const struct probe_site site = {offset_of(examination->elf, addresses[0] + shift),
                                    addresses[2] ? offset_of(examination->elf, addresses[2] + shift)
                                                 : 0,
                                    texts[0], texts[1], texts[2]};
    if (site.offset_bytes > 0 && (site.semaphore_bytes > 0) == (addresses[2] > 0)) {
        examination->session->out_of_memory |= !VECTOR_PUSH(&examination->facts->sdt_probes, site);
    }
}

static void take_build_id(const struct examination *examination, const uint8_t *id, size_t length)
{
    char digits[2 * MOST_BUILD_ID_BYTES + 1];
    if (length >= 2 && length <= MOST_BUILD_ID_BYTES) {
        for (size_t i = 0; i < length; i++) {
            (void)snprintf(digits + 2 * i, 3, "%02x", id[i]);
        }
        examination->facts->debug_path = weft_session_text(
            examination->session, "/usr/lib/debug/.build-id/%.2s/%s.debug", digits, digits + 2);
    }
}

static void take_notes(const struct examination *examination, Elf_Data *data)
{
    GElf_Nhdr note;
    size_t name_at = 0;
    size_t body_at = 0;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name_at, &body_at)) > 0;) {
        const char *name = (const char *)data->d_buf + name_at;
        const char *body = (const char *)data->d_buf + body_at;
        if (note.n_type == NOTE_SDT && note.n_namesz == sizeof "stapsdt" &&
            memcmp(name, "stapsdt", note.n_namesz) == 0) {
            take_sdt(examination, body, note.n_descsz);
        } else if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
                   memcmp(name, "GNU", note.n_namesz) == 0) {
            take_build_id(examination, (const uint8_t *)body, note.n_descsz);
        }
    }
}

static void take_sections(struct examination *examination)
{
    Elf *elf = examination->elf;
    size_t names = 0;
    (void)elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strcmp(name, ".stapsdt.base") == 0) {
            examination->sdt_base = header.sh_addr;
        }
        examination->facts->is_go |=
            name && (strcmp(name, ".go.buildinfo") == 0 || strstr(name, ".gopclntab"));
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE) {
            take_notes(examination, elf_getdata(section, NULL));
        }
    }
}

bool weft_binary_examine(struct session *session, int descriptor, const char *function,
                         struct binary_facts *facts)
{
    *facts = (struct binary_facts){0};
    (void)elf_version(EV_CURRENT);
    struct examination examination = {session, elf_begin(descriptor, ELF_C_READ, NULL), function,
                                      facts, 0};
    facts->is_elf = elf_kind(examination.elf) == ELF_K_ELF;
    if (facts->is_elf) {
        take_sections(&examination);
    }
    if (facts->is_elf && function) {
        find_functions(&examination, examination.elf);
        if (facts->functions.count == 0 && facts->debug_path) {
            find_separate_functions(&examination);
        }
    }
    elf_end(examination.elf);
    return true;
}
