#ifndef WEFT_BASE_COMPILER_H
#define WEFT_BASE_COMPILER_H

#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A hot loop may be compiled twice from one source, and chosen by what the processor has. */
#ifdef __x86_64__
#define FOR_NEWER_CPU __attribute__((target("avx2,bmi,bmi2,lzcnt")))
#define HAS_NEWER_CPU() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define FOR_NEWER_CPU
#define HAS_NEWER_CPU() 0
#endif

/* 2^64 over the golden ratio: multiplying by it spreads keys over the upper bits. */
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate an argument twice. */
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static ALWAYS_INLINE uint64_t weft_align_up(uint64_t position, uint64_t alignment)
{
    return (position + alignment - 1) & ~(alignment - 1);
}

#endif
