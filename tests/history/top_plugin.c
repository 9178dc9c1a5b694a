/* The library's own `top`, built with the public headers alone, under another name. */
#define weft_top_analysis built_in_top
#include "../../src/analysis/kernel/top.c" /* NOLINT(bugprone-suspicious-include) */

#include <weft/plugin.h>

static struct weft_analysis renamed;

static __attribute__((constructor)) void rename_top(void)
{
    renamed = built_in_top;
    renamed.name = "plugged-top";
}

WEFT_PLUGIN(.analyses = (const struct weft_analysis *const[]){&renamed, NULL});
