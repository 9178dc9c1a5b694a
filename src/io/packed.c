#include "io/unpack.h"

#include <string.h>

enum {
    TAR_MARK_OFFSET = 257
};

bool weft_is_packed(const char *path)
{
    static const struct {
        size_t offset;
        const char *mark;
    } marks[] = {
        {0, "\x1f\x8b\x08"},     /* gzip */
        {0, "BZh"},              /* bzip2 */
        {0, "\xfd\x37zXZ"},      /* xz */
        {0, "\x28\xb5\x2f\xfd"}, /* zstd */
        {0, "\x50\x2a\x4d\x18"}, /* pzstd */
        {0, "\x04\x22\x4d\x18"}, /* lz4 */
        {0, "PK\x03\x04"},       /* zip */
        {TAR_MARK_OFFSET, "ustar"},
    };
    char start[TAR_MARK_OFFSET + sizeof "ustar"] = {0};
    (void)weft_file_peek(path, start, sizeof start);
    bool is_packed = false;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        is_packed |= memcmp(start + marks[i].offset, marks[i].mark, strlen(marks[i].mark)) == 0;
    }
    return is_packed;
}
