/* From an address to its frames. */
#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "symbol/stacks.h"

const struct weft_frame *weft_stacks_frame(struct weft_stacks *stacks, struct weft_frame frame)
{
    struct buffer *key = &stacks->name;
    for (size_t i = 0; i < key->length; i++) {
        const uint8_t byte = (uint8_t)key->bytes[i];
        key->bytes[i] = (char)(byte == ';' ? ':' : byte < ' ' || byte == 0x7f ? '?' : byte);
    }
    const uint8_t traits[] = {0, (uint8_t)frame.origin, frame.is_named, frame.is_inlined};
    weft_buffer_append(key, traits, sizeof traits);
    weft_buffer_append(key, &frame.binary, sizeof frame.binary);
    struct interned *entry =
        key->failed ? NULL : weft_intern(&stacks->frames, key->bytes, key->length);
    key->length = 0;
    if (entry && !entry->value) {
        frame.name = entry->bytes;
        entry->value = weft_arena_copy(&stacks->arena, &frame, sizeof frame);
    }
    return entry ? entry->value : NULL;
}

static struct site *make_site(struct weft_stacks *stacks, size_t count)
{
    struct site *site =
        weft_arena_array(&stacks->arena, 1, sizeof *site + count * sizeof(struct weft_frame *));
    if (site) {
        site->count = count;
    }
    return site;
}

/* Of the name in `stacks->name`. */
static const struct site *plain_site(struct weft_stacks *stacks, struct weft_frame like)
{
    const struct weft_frame *frame = weft_stacks_frame(stacks, like);
    struct site *site = weft_map_get(&stacks->plain_sites, (uintptr_t)frame);
    if (site || !frame || !(site = make_site(stacks, 1))) {
        return site;
    }
    site->frames[0] = frame;
    return weft_map_put(&stacks->plain_sites, (uintptr_t)frame, site) ? site : NULL;
}

static bool starts_with_any(const char *text, size_t length, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (length >= strlen(*prefixes) && memcmp(text, *prefixes, strlen(*prefixes)) == 0) {
            return true;
        }
    }
    return false;
}

/* Memory that no file is behind, where a runtime puts what it compiles. */
static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon",    "[anon",   "/anon_hugepage",
                                           "/dev/zero", "/memfd:", "/SYSV",
                                           "[heap]",    "[stack",  NULL};
    return starts_with_any(path, strlen(path), prefixes);
}

static enum weft_frame_origin origin_of_file(const char *path)
{
    const char *name = weft_file_name(path);
    for (const char *ending = name; (ending = strstr(ending, ".so")); ending++) {
        if (ending[3] == '\0' || ending[3] == '.' || ending[3] == ' ') {
            return WEFT_FRAME_LIBRARY;
        }
    }
    return *name == '[' ? WEFT_FRAME_LIBRARY : WEFT_FRAME_PROGRAM;
}

static bool is_any_word(const char *text, size_t length, const char *const *words)
{
    while (*words && !weft_is_text(text, length, *words)) {
        words++;
    }
    return *words != NULL;
}

static size_t length_before(const char *text, size_t length, const char *ends)
{
    size_t at = 0;
    while (at < length && !strchr(ends, text[at])) {
        at++;
    }
    return at;
}

/* A Go function is named by the path of its package, as in "net/http.(*conn).serve". */
static bool is_of_go(const char *name, size_t length)
{
    static const char *const roots[] = {
        "archive",  "bufio",    "bytes",   "cmp",     "compress", "container", "context",
        "crypto",   "database", "debug",   "embed",   "encoding", "errors",    "expvar",
        "flag",     "fmt",      "go",      "hash",    "html",     "image",     "index",
        "internal", "io",       "iter",    "log",     "maps",     "math",      "mime",
        "net",      "os",       "path",    "plugin",  "reflect",  "regexp",    "runtime",
        "slices",   "sort",     "strconv", "strings", "sync",     "syscall",   "testing",
        "text",     "time",     "unicode", "unique",  "vendor",   "weak",      NULL};
    /* What C compilers append to a function that they split or copy, as in "sort.part.0". */
    static const char *const copies[] = {"cold",       "constprop", "isra", "llvm",
                                         "localalias", "lto_priv",  "part", "specialized",
                                         "__uniq",     NULL};
    length = length_before(name, length, "([");
    const size_t root = length_before(name, length, "/");
    if (root < length) {
        return is_any_word(name, root, roots);
    }
    const size_t dot = length_before(name, length, ".");
    return dot < length && is_any_word(name, dot, roots) &&
           !is_any_word(name + dot + 1, length_before(name + dot + 1, length - dot - 1, "."),
                        copies);
}

/* Start-up code, stubs, and the standard libraries of C, C++, Rust and Go. */
static bool is_of_language(const struct buffer *name)
{
    static const char *const prefixes[] = {
        "__",     "_IO_",    "_dl_",     "std::",    "core::", "alloc::",
        "<std::", "<core::", "<alloc::", "pthread_", NULL};
    const size_t stub = strlen("@plt");
    return starts_with_any(name->bytes, name->length, prefixes) ||
           is_of_go(name->bytes, name->length) ||
           weft_is_text(name->bytes, name->length, "_start") ||
           (name->length > stub && memcmp(name->bytes + name->length - stub, "@plt", stub) == 0);
}

uint64_t weft_mapping_place(const struct mapping *mapping, uint64_t address)
{
    return mapping->name.addressing == BY_ADDRESS ? address
                                                  : address - mapping->base + mapping->offset_bytes;
}

bool weft_mapping_resolve(struct weft_stacks *stacks, struct mapping *mapping, uint64_t address,
                          uint64_t *file_address, bool *is_code)
{
    *is_code = false;
    if (is_anonymous(mapping->name.path)) {
        return true;
    }
    if (!mapping->image && !(mapping->image = weft_images_find(&stacks->images, &mapping->name))) {
        return false;
    }
    const struct binary *code = mapping->image->code;
    *file_address = weft_mapping_place(mapping, address);
    *is_code = code && (mapping->name.addressing != BY_FILE_OFFSET ||
                        weft_binary_address_of(code, *file_address, file_address));
    return true;
}

static const struct site *name_in_image(struct weft_stacks *stacks, const struct mapping *mapping,
                                        uint64_t file_address, const char *symbol)
{
    struct inlined_names inlined;
    struct site *site = weft_binary_inlined(mapping->image->debug, file_address, &inlined)
                            ? make_site(stacks, 1 + inlined.count)
                            : NULL;
    for (size_t i = 0; site && i < site->count; i++) {
        weft_demangle(i == 0 ? symbol : inlined.names[i - 1], &stacks->name);
        const char *path = mapping->name.path;
        const struct weft_frame like = {
            NULL, path, is_of_language(&stacks->name) ? WEFT_FRAME_LIBRARY : origin_of_file(path),
            true, i > 0};
        if (!(site->frames[i] = weft_stacks_frame(stacks, like))) {
            return NULL;
        }
    }
    return site && weft_map_put(&mapping->image->sites, file_address, site) ? site : NULL;
}

static const struct site *find_in_user_space(struct weft_stacks *stacks, const struct space *space,
                                             uint64_t address, bool is_return)
{
    struct mapping *mapping =
        weft_process_find(space->process, address - is_return, space->time_ns);
    const char *name = NULL;
    if (!mapping || is_anonymous(mapping->name.path)) {
        if (!weft_jit_name(stacks, space, address - is_return, &name)) {
            return NULL;
        }
        /* Where frame pointers are missing, a chain goes on with whatever was on the stack. */
        if (name || (space->process && !mapping)) {
            weft_buffer_append_text(&stacks->name, name ? name : "[unknown]");
        } else if (mapping) {
            weft_buffer_printf(&stacks->name, "[jit]+0x%" PRIx64, address - mapping->base);
        } else {
            weft_buffer_printf(&stacks->name, "0x%" PRIx64, address);
        }
        return plain_site(
            stacks,
            (struct weft_frame){.origin = name || mapping ? WEFT_FRAME_PROGRAM : WEFT_FRAME_UNKNOWN,
                                .is_named = name != NULL});
    }
    uint64_t file_address = 0;
    bool is_code = false;
    if (!weft_mapping_resolve(stacks, mapping, address - is_return, &file_address, &is_code)) {
        return NULL;
    }
    if (is_code) {
        const struct site *site = weft_map_get(&mapping->image->sites, file_address);
        if (site) {
            return site;
        }
        name = weft_binary_symbol(mapping->image->debug, file_address);
        name = name ? name : weft_binary_symbol(mapping->image->code, file_address);
    }
    if (name && *name) {
        return name_in_image(stacks, mapping, file_address, name);
    }
    const char *path = mapping->name.path;
    weft_buffer_printf(&stacks->name, "%s+0x%" PRIx64, weft_file_name(path),
                       weft_mapping_place(mapping, address));
    return plain_site(stacks, (struct weft_frame){.binary = path, .origin = origin_of_file(path)});
}

static const struct site *find_in_kernel(struct weft_stacks *stacks, const struct space *space,
                                         uint64_t address, bool is_return)
{
    const char *name = NULL;
    if (!weft_kallsyms_name(stacks, space, address - is_return, &name)) {
        return NULL;
    }
    const struct mapping *mapping =
        name ? NULL : weft_process_find(space->process, address, space->time_ns);
    if (name) {
        weft_buffer_append_text(&stacks->name, name);
    } else if (mapping) {
        const char *file = weft_file_name(mapping->name.path);
        /* Older perf maps the kernel from 0 on, and has its start as the offset. */
        const uint64_t start = mapping->offset_bytes <= address
                                   ? MAXIMUM(mapping->base, mapping->offset_bytes)
                                   : mapping->base;
        weft_buffer_printf(&stacks->name, "%.*s+0x%" PRIx64, (int)strcspn(file, "]") + 1, file,
                           address - start);
    } else {
        weft_buffer_printf(&stacks->name, "0x%" PRIx64, address);
    }
    return plain_site(stacks,
                      (struct weft_frame){.origin = WEFT_FRAME_KERNEL, .is_named = name != NULL});
}

const struct site *weft_stacks_site(struct weft_stacks *stacks, const struct space *space,
                                    uint64_t address, bool is_return)
{
    if (UNLIKELY(!stacks->cache) &&
        !(stacks->cache = calloc(1 << SITE_CACHE_BITS, sizeof *stacks->cache))) {
        return NULL;
    }
    const uint64_t key = space->key << 1 | is_return;
    struct cached_site *cached =
        &stacks->cache[(address + key * HASH_FACTOR) * HASH_FACTOR >> (64 - SITE_CACHE_BITS)];
    if (UNLIKELY(cached->address != address || cached->key != key || !cached->site)) {
        *cached = (struct cached_site){key, address,
                                       space->pid == KERNEL_PID
                                           ? find_in_kernel(stacks, space, address, is_return)
                                           : find_in_user_space(stacks, space, address, is_return)};
    }
    return cached->site;
}

enum weft_status weft_stacks_name(struct weft_stacks *stacks, const struct weft_event *event,
                                  uint64_t address, const struct weft_frame **frame,
                                  struct weft_error **error)
{
    const struct weft_class *event_class = weft_class_of(event);
    TRY(weft_stacks_learn(stacks, event_class->trace->host, NULL, error));
    const struct code_class *code = weft_code_class(stacks, event_class);
    struct space space = weft_user_space(stacks, code, event);
    /* A 32-bit kernel most often starts at 3 GiB. */
    const bool is_high = address >> 63 || address >> 30 == 3;
    if (is_high && event_class->trace->producer->domain != DOMAIN_USER_SPACE &&
        !weft_process_find(space.process, address, space.time_ns)) {
        space = weft_kernel_space(stacks, code, event);
    }
    const struct site *site = weft_stacks_site(stacks, &space, address, false);
    *frame = site ? site->frames[0] : NULL;
    return site ? WEFT_OK : weft_fail_memory(error);
}
