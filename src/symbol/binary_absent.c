/* In place of binary.c in a build without libdw. No binary can be opened, so none is asked. */
#include "symbol/binary.h"

#include "base/error.h"

enum weft_status weft_binary_check_support(struct weft_error **error)
{
    return weft_fail(
        error, WEFT_ERROR_UNSUPPORTED,
        "this build cannot read ELF files: install libdw and libiberty, and build again");
}

enum weft_status weft_binary_open(const struct input_file *file, struct binary **binary,
                                  struct weft_error **error)
{
    (void)file;
    *binary = NULL;
    return weft_binary_check_support(error);
}

bool weft_binary_has_dwarf(const struct binary *binary)
{
    (void)binary;
    return false;
}

size_t weft_binary_build_id(const struct binary *binary, const void **bytes)
{
    (void)binary;
    *bytes = NULL;
    return 0;
}

uint32_t weft_binary_checksum(const struct binary *binary)
{
    (void)binary;
    return 0;
}

bool weft_binary_locate(struct binary *binary, uint64_t address, struct code_place *place)
{
    (void)binary;
    (void)address;
    *place = (struct code_place){0};
    return true;
}

void weft_binary_close(struct binary *binary)
{
    (void)binary;
}

bool weft_binary_debug_link(const struct binary *binary, const char **name, uint32_t *checksum)
{
    (void)binary;
    *name = NULL;
    *checksum = 0;
    return false;
}

bool weft_binary_address_of(const struct binary *binary, uint64_t offset_bytes, uint64_t *address)
{
    (void)binary;
    *address = offset_bytes;
    return false;
}

const char *weft_binary_symbol(const struct binary *binary, uint64_t address)
{
    (void)binary;
    (void)address;
    return NULL;
}

bool weft_binary_inlined(struct binary *binary, uint64_t address, struct inlined_names *inlined)
{
    (void)binary;
    (void)address;
    inlined->count = 0;
    return true;
}

void weft_demangle(const char *name, struct buffer *text)
{
    weft_buffer_append_text(text, name);
}

bool weft_unwinding_begin(struct unwinding *unwinding, const char *machine,
                          const struct user_dump *dump)
{
    (void)machine;
    *unwinding = (struct unwinding){.dump = dump};
    return false;
}

enum unwind_step weft_binary_unwind(struct binary *binary, uint64_t address,
                                    struct unwinding *unwinding)
{
    (void)binary;
    (void)address;
    (void)unwinding;
    return UNWIND_NO_RULE;
}
