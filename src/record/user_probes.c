/* The probes in programs: on the functions that were asked for, and at SDT probes. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/limits.h"
#include "io/file.h"
#include "record/elf.h"
#include "record/probes.h"

enum {
    LONGEST_NAME = 63, /* of an event or a group */
    OWNER_ROOM = 12,
    OPERAND_BYTES = 64,
};

struct binary {
    const char *path;
    int descriptor;
    struct binary_facts facts;
};

struct chooser {
    struct probes *probes;
    struct intern_set seen; /* devices and inodes, and those with a function's name */
    size_t sdt_count;
};

/* As a C identifier. One that is cut ends in a hash, so that it stays distinct. */
static const char *identifier(struct session *session, const char *text, size_t longest)
{
    char name[LONGEST_NAME + 1] = "_";
    size_t length = isdigit((unsigned char)*text) ? 1 : 0;
    const char *next = text;
    for (; *next && length < longest; next++) {
        name[length++] = (char)(isalnum((unsigned char)*next) && !(*next & 0x80) ? *next : '_');
    }
    if (*next) {
        (void)snprintf(name + longest - 7, 8, "_%06x",
                       (unsigned)weft_hash_bytes(text, strlen(text)) & 0xffffff);
    }
    return weft_session_text(session, "%s", name);
}

static struct probe probe_at(struct probes *probes, const struct binary *binary, const char *kind,
                             const char *provider, const struct probe_site *site)
{
    struct session *session = probes->session;
    const char *group = identifier(session, weft_session_text(session, "%s_%s", kind, provider),
                                   LONGEST_NAME - OWNER_ROOM);
    const char *place = weft_session_text(session, "0x%" PRIx64, site->offset_bytes);
    return (struct probe){
        .group = probes->owner ? weft_session_text(session, "%s_%s", probes->owner, group) : group,
        .binary = binary->path,
        .descriptor = binary->descriptor,
        .place = site->semaphore_bytes
                     ? weft_session_text(session, "%s(0x%" PRIx64 ")", place, site->semaphore_bytes)
                     : place,
        .arguments = ""};
}

/* The kernel has one name for a register of any width. Returns false for what is none. */
static bool name_register(const char *text, char name[OPERAND_BYTES])
{
    static const char *const x86[][5] = {
        {"ax", "rax", "eax", "al"},  {"bx", "rbx", "ebx", "bl"},  {"cx", "rcx", "ecx", "cl"},
        {"dx", "rdx", "edx", "dl"},  {"si", "rsi", "esi", "sil"}, {"di", "rdi", "edi", "dil"},
        {"bp", "rbp", "ebp", "bpl"}, {"sp", "rsp", "esp", "spl"},
    };
    text += *text == '%';
    if (strchr("rxw", text[0]) && text[0] && isdigit((unsigned char)text[1])) {
        (void)snprintf(name, OPERAND_BYTES, "%%%c%ld", text[0] == 'r' ? 'r' : 'x',
                       strtol(text + 1, NULL, 10));
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(x86); i++) {
        for (size_t k = 0; x86[i][k]; k++) {
            if (strcmp(text, x86[i][k]) == 0) {
                (void)snprintf(name, OPERAND_BYTES, "%%%s", x86[i][0]);
                return true;
            }
        }
    }
    return false;
}

/* From the assembler's operand of x86 or Arm to the kernel's. NULL if it has no such form. */
static const char *translate_operand(struct session *session, char *operand)
{
    char name[OPERAND_BYTES];
    char *end = NULL;
    const char *number = operand + (*operand == '$' || *operand == '#');
    long long value = strtoll(number, &end, 0);
    if (end > number && !*end) {
        return weft_session_text(session, "\\%lld", value);
    }
    if (*operand == '[') {
        const char *rest = operand + strcspn(operand, ",]");
        value = strtoll(rest + strspn(rest, ", #"), &end, 0);
        if (strcmp(end, "]") != 0) {
            return NULL;
        }
        operand[rest - operand] = '\0';
        operand++;
    } else if (*end == '(' && !strchr(end, ',')) {
        operand = end + 1;
        operand[strcspn(operand, ")")] = '\0';
    } else {
        return name_register(operand, name) ? weft_session_text(session, "%s", name) : NULL;
    }
    return name_register(operand, name) ? weft_session_text(session, "%+lld(%s)", value, name)
                                        : NULL;
}

/* Each is SIZE@OPERAND, where a negative size is signed. */
static const char *translate_arguments(struct session *session, const char *text)
{
    const char *arguments = "";
    for (int number = 1; *(text += strspn(text, " ")); number++) {
        const char *bracket = strchr(text, '[');
        const bool is_bracketed = bracket && bracket < text + strcspn(text, " ");
        const size_t length =
            is_bracketed ? strcspn(text, "]") + !!strchr(text, ']') : strcspn(text, " ");
        char word[OPERAND_BYTES];
        (void)snprintf(word, sizeof word, "%.*s", (int)length, text);
        text += length;
        char *at = NULL;
        const long size = strtol(word, &at, 10);
        const bool is_integer = *at == '@' && size >= -8 && size <= 8 &&
                                __builtin_popcountl((unsigned long)labs(size)) == 1;
        const char *operand = is_integer ? translate_operand(session, at + 1) : NULL;
        if (operand) {
            arguments = weft_session_text(session, "%s arg%d=%s:%c%ld", arguments, number, operand,
                                          size < 0 ? 's' : 'u', 8 * labs(size));
        }
    }
    return arguments;
}

/* Whether it is X_begin and there is an X_end, or the other way round. */
static bool is_paired(const struct binary_facts *facts, const struct probe_site *site)
{
    const char *word = strrchr(site->name, '_');
    if (!word || (strcmp(word, "_begin") != 0 && strcmp(word, "_end") != 0)) {
        return false;
    }
    const size_t stem = (size_t)(word - site->name);
    for (size_t i = 0; i < facts->sdt_probes.count; i++) {
        const struct probe_site *other = &facts->sdt_probes.items[i];
        if (strncmp(other->name, site->name, stem) == 0 &&
            strcmp(other->name + stem, word[1] == 'b' ? "_end" : "_begin") == 0 &&
            strcmp(other->provider, site->provider) == 0) {
            return true;
        }
    }
    return false;
}

/* A semaphore guards a probe that is costly, such as an interpreter's for each line. */
static void choose_sdt(struct chooser *chooser, const struct binary *binary, bool is_named)
{
    struct probes *probes = chooser->probes;
    struct session *session = probes->session;
    const size_t count = session->leaves_out[RECORD_SDT] ? 0 : binary->facts.sdt_probes.count;
    for (size_t i = 0; i < MINIMUM(count, LIMIT_RECORD_SDT_SITES); i++) {
        const struct probe_site *site = &binary->facts.sdt_probes.items[i];
        if (!is_paired(&binary->facts, site) && (!is_named || site->semaphore_bytes > 0)) {
            continue;
        }
        if (chooser->sdt_count++ >= LIMIT_RECORD_SDT_SITES) {
            return;
        }
        struct probe probe = probe_at(probes, binary, "sdt", site->provider, site);
        probe.name = identifier(session, site->name, LONGEST_NAME);
        probe.arguments = translate_arguments(session, site->arguments);
        probe.subject = weft_session_text(session, "some events %s:%s of %s", site->provider,
                                          site->name, binary->path);
        weft_probes_push(probes, probe);
    }
}

static enum weft_status choose_function(struct probes *probes, const struct binary *binary,
                                        const char *function, struct weft_error **error)
{
    struct session *session = probes->session;
    if (!binary->facts.is_elf) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, binary->path,
                            "not a binary that can be probed");
    }
    if (binary->facts.is_go) {
        return weft_fail_in(
            error, WEFT_ERROR_UNSUPPORTED, binary->path,
            "it is written in Go, whose moving stacks a probe on a return would crash");
    }
    if (binary->facts.functions.count == 0) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, binary->path,
                            "it has no function `%s`; give the name as `nm` prints it, without -C. "
                            "A function that is inlined or stripped has none",
                            function);
    }
    char stem[NAME_MAX + 1];
    (void)snprintf(stem, sizeof stem, "%s", weft_file_name(binary->path));
    stem[strcspn(stem, ".")] = '\0';
    for (size_t i = 0; i < binary->facts.functions.count; i++) {
        struct probe probe =
            probe_at(probes, binary, "probe", stem, &binary->facts.functions.items[i]);
        probe.name = identifier(session, function, LONGEST_NAME - strlen("__return"));
        probe.subject = weft_session_text(session, "calls of %s", function);
        weft_probes_push(probes, probe);
        probe.name = weft_session_text(session, "%s__return", probe.name);
        probe.subject = weft_session_text(session, "returns from %s", function);
        probe.is_return = true;
        weft_probes_push(probes, probe);
    }
    return WEFT_OK;
}

static bool is_new(struct chooser *chooser, const struct stat *facts, const char *function)
{
    char key[PATH_MAX];
    (void)snprintf(key, sizeof key, "%ju %ju %s", (uintmax_t)facts->st_dev,
                   (uintmax_t)facts->st_ino, function);
    const size_t known = chooser->seen.by_number.count;
    chooser->probes->session->out_of_memory |= !weft_intern(&chooser->seen, key, strlen(key));
    return chooser->seen.by_number.count > known;
}

/* `function` may be NULL. */
static enum weft_status choose_in(struct chooser *chooser, const char *path, const char *function,
                                  bool is_named, struct weft_error **error)
{
    struct probes *probes = chooser->probes;
    struct session *session = probes->session;
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return function ? weft_fail_errno(error, errno, path, "probe") : WEFT_OK;
    }
    const bool has_new_sdt = is_new(chooser, &facts, "");
    if (!(function ? is_new(chooser, &facts, function) : has_new_sdt)) {
        return WEFT_OK;
    }
    char whole[PATH_MAX];
    struct binary binary = {weft_session_text(session, "%s", realpath(path, whole) ? whole : path),
                            S_ISREG(facts.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1,
                            {0}};
    const size_t known = probes->all.count;
    enum weft_status status = WEFT_OK;
    if (binary.descriptor < 0 && S_ISREG(facts.st_mode)) {
        status = function ? weft_fail_errno(error, errno, path, "probe") : WEFT_OK;
    } else if (!weft_binary_examine(session, binary.descriptor, function, &binary.facts)) {
        status = function ? weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                                      "probes need a build of Weft with libdw")
                          : WEFT_OK;
    } else if (function) {
        status = choose_function(probes, &binary, function, error);
    }
    if (has_new_sdt) {
        choose_sdt(chooser, &binary, is_named);
    }
    weft_binary_facts_release(&binary.facts);
    if (probes->all.count == known || !VECTOR_PUSH(&probes->descriptors, binary.descriptor)) {
        session->out_of_memory |= probes->all.count > known;
        weft_close_descriptor(&binary.descriptor);
    }
    return status;
}

static enum weft_status choose_all(struct chooser *chooser, struct weft_error **error)
{
    struct session *session = chooser->probes->session;
    const struct weft_record_options *options = &session->options;
    for (size_t i = 0; options->probes && options->probes[i]; i++) {
        const char *wish = options->probes[i];
        const char *function = weft_probe_function(wish);
        const char *name = weft_session_text(session, "%.*s", (int)(function - 1 - wish), wish);
        const char *path = access(name, F_OK) == 0 ? NULL : weft_find_program(session, name);
        TRY(choose_in(chooser, path ? path : name, function, true, error));
    }
    if (session->leaves_out[RECORD_SDT]) {
        return WEFT_OK;
    }
    const char *program = options->command ? weft_find_program(session, options->command[0]) : NULL;
    TRY(program ? choose_in(chooser, program, NULL, true, error) : WEFT_OK);
    glob_t running = {0};
    (void)glob(weft_session_text(session, "%s/proc/[0-9]*/exe", options->system_root), 0, NULL,
               &running);
    for (size_t i = 0; i < running.gl_pathc; i++) {
        (void)choose_in(chooser, running.gl_pathv[i], NULL, false, NULL);
    }
    globfree(&running);
    return WEFT_OK;
}

enum weft_status weft_probes_choose_user(struct probes *probes, struct weft_error **error)
{
    struct chooser chooser = {.probes = probes};
    const size_t first = probes->all.count;
    const enum weft_status status = choose_all(&chooser, error);
    weft_intern_release(&chooser.seen);
    if (chooser.sdt_count > LIMIT_RECORD_SDT_SITES) {
        weft_session_warn(probes->session, "SDT probes past the limit of %d are left out",
                          LIMIT_RECORD_SDT_SITES);
    }
    if (status == WEFT_OK && probes->all.count > first &&
        !weft_probes_are_possible(probes, false, "probes in programs")) {
        probes->all.count = first;
    }
    return status;
}
