/* One ELF file and its DWARF: all that Weft asks of libdw. One thread uses it at a time. Addresses
 * are as in the file, and texts last as long as the binary. */
#ifndef WEFT_SYMBOL_BINARY_H
#define WEFT_SYMBOL_BINARY_H

#include <string.h>

#include "trace/format.h"

struct binary;

struct source_line {
    const char *path; /* NULL if unknown */
    uint64_t number;
};

struct code_place {
    const char *function; /* that holds the code, inlined or not; NULL if unknown */
    uint64_t function_address;
    struct source_line line;
    struct source_line call; /* in `function`, of the inlined code that holds the address */
};

/* Fails, saying so, in a build without libdw. */
enum weft_status weft_binary_check_support(struct weft_error **error);

/* Of a file that is in no archive, only the path counts. */
enum weft_status weft_binary_open(const struct input_file *file, struct binary **binary,
                                  struct weft_error **error);

bool weft_binary_has_dwarf(const struct binary *binary);

/* Returns the length, which is 0 if there is none. */
size_t weft_binary_build_id(const struct binary *binary, const void **bytes);

/* Of the whole file, as a debug link states it. */
uint32_t weft_binary_checksum(const struct binary *binary);
bool weft_binary_debug_link(const struct binary *binary, const char **name, uint32_t *checksum);

/* False if that part of the file is never loaded. */
bool weft_binary_address_of(const struct binary *binary, uint64_t offset_bytes, uint64_t *address);

/* Mangled; NULL if no function is known to hold the address. */
const char *weft_binary_symbol(const struct binary *binary, uint64_t address);

/* These two are false when memory runs out. */
bool weft_binary_locate(struct binary *binary, uint64_t address, struct code_place *place);

enum {
    MOST_INLINED = 64
};

struct inlined_names {
    size_t count;
    const char *names[MOST_INLINED]; /* mangled, the outermost first */
};

bool weft_binary_inlined(struct binary *binary, uint64_t address, struct inlined_names *inlined);

void weft_binary_close(struct binary *binary);

/* Appends a name of C++ or Rust without its parameters, and any other as it is. */
void weft_demangle(const char *name, struct buffer *text);

/* One frame of a thread whose stack is being unwound. */
enum {
    UNWOUND_REGISTERS = 33
};

struct unwinding {
    const struct user_dump *dump;
    const struct architecture *architecture;
    uint64_t stack_address; /* of the dump */
    uint64_t registers[UNWOUND_REGISTERS];
    uint64_t known; /* a bit for each */
    uint64_t pc;
    bool is_return; /* `pc` follows a call */
};

/* False for a machine whose registers are not known. */
bool weft_unwinding_begin(struct unwinding *unwinding, const char *machine,
                          const struct user_dump *dump);

enum unwind_step {
    UNWIND_CALLER,
    UNWIND_END,
    UNWIND_NO_RULE,
    UNWIND_NO_MEMORY,
};

/* Goes to the caller of the frame, whose code is at `address` of this binary. */
enum unwind_step weft_binary_unwind(struct binary *binary, uint64_t address,
                                    struct unwinding *unwinding);

#endif
