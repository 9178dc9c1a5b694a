#include "record/elf.h"

bool weft_binary_examine(struct session *session, int descriptor, const char *function,
                         struct binary_facts *facts)
{
    (void)session, (void)descriptor, (void)function;
    *facts = (struct binary_facts){0};
    return false;
}
