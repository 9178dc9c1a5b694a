/* These two of libiberty's demanglers neither print nor exit. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "symbol/binary.h"

enum {
    LONGEST_NAME_BYTES = 4096
};

struct demangling {
    struct buffer *text;
    size_t start;
};

static void append(const char *bytes, size_t length, void *context)
{
    const struct demangling *demangling = context;
    const size_t room = LONGEST_NAME_BYTES - (demangling->text->length - demangling->start);
    weft_buffer_append(demangling->text, bytes, MINIMUM(length, room));
}

void weft_demangle(const char *name, struct buffer *text)
{
    struct demangling demangling = {text, text->length};
    /* Rust's older names are also valid C++. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, &demangling)) {
        return;
    }
    text->length = demangling.start;
    if (cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, &demangling)) {
        const char *stub = strstr(name, "@plt");
        weft_buffer_append_text(text, stub ? stub : "");
        return;
    }
    text->length = demangling.start;
    append(name, strlen(name), &demangling);
}
