#include "format/ctf/file_kind.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/file.h"

static bool matches(const char *path, const char *pattern)
{
    return fnmatch(pattern, weft_file_name(path), FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

bool weft_is_backup(const char *path)
{
    static const char *const endings[] = {"~", ".bak", ".old", ".orig"};
    const size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const size_t stem = length - MINIMUM(length, strlen(endings[i]));
        if (strcasecmp(path + stem, endings[i]) == 0) {
            char original[PATH_MAX];
            (void)snprintf(original, sizeof original, "%.*s", (int)stem, path);
            return access(original, F_OK) == 0;
        }
    }
    return false;
}

bool weft_has_unrelated_name(const char *path)
{
    static const char *const patterns[] = {
        "#*#",
        "*:Zone.Identifier",
        "@(Thumbs.db|desktop.ini|Icon\r|README*|LICENSE*|Makefile|core|core.[0-9]*)",
        "metadata[-_.~ ]*",
        "*.@(swp|swo|txt|md|pdf|html|json|xml|yaml|yml|csv|idx|sh|py|c|h|elf|png|jpg|jpeg|svg)",
        "*.@(tar|tgz|gz|bz2|xz|zst|zip|7z|cpio|md5|sha256)",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (matches(path, patterns[i])) {
            return true;
        }
    }
    return false;
}

bool weft_has_stream_name(const char *path)
{
    return matches(path, "*[_-]+([0-9])");
}

bool weft_is_packet_start(const uint8_t *bytes, size_t length)
{
    return length >= 4 &&
           (memcmp(bytes, "\xc1\x1f\xfc\xc1", 4) == 0 || memcmp(bytes, "\xc1\xfc\x1f\xc1", 4) == 0);
}

bool weft_starts_with_magic(const char *path)
{
    uint8_t start[4];
    return weft_is_packet_start(start, weft_file_peek(path, start, sizeof start));
}

static bool is_text(const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] < ' ' && bytes[i] != '\t' && bytes[i] != '\n' && bytes[i] != '\r') {
            return false;
        }
    }
    return true;
}

bool weft_looks_unrelated(const char *path, const uint8_t *bytes, size_t length)
{
    return matches(path, "*.[a-z]*") ? !matches(path, "*.@(bin|dat|raw|ctf)")
                                     : is_text(bytes, length);
}
