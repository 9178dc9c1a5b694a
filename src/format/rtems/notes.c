#include "format/rtems/notes.h"

#include "base/bisect.h"
#include "base/compiler.h"

static int compare_names(const void *left, const void *right)
{
    const struct noted_name *a = left;
    const struct noted_name *b = right;
    return a->thread_key != b->thread_key ? COMPARE(a->thread_key, b->thread_key)
                                          : COMPARE(a->first_switch, b->first_switch);
}

void weft_rtems_notes_sort(struct cpu_notes *notes)
{
    VECTOR_SORT(&notes->names, compare_names);
}

const char *weft_rtems_noted_name(const struct cpu_notes *notes, uint32_t thread_key,
                                  uint64_t switch_number)
{
    const struct noted_name wanted = {.thread_key = thread_key, .first_switch = switch_number};
    const struct noted_name *names = notes->names.items;
    const size_t place = BISECT(i, notes->names.count, compare_names(&names[i], &wanted) <= 0);
    return place > 0 && names[place - 1].thread_key == thread_key ? names[place - 1].name : NULL;
}
