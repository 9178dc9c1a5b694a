/* The analyses that every registry starts with. */
#ifndef WEFT_ANALYSIS_BUILT_IN_H
#define WEFT_ANALYSIS_BUILT_IN_H

#include <weft/analysis.h>

extern const struct weft_analysis weft_info_analysis;
extern const struct weft_analysis weft_count_analysis;
extern const struct weft_analysis weft_sync_analysis;
extern const struct weft_analysis weft_why_analysis;
extern const struct weft_analysis weft_report_analysis;
extern const struct weft_analysis weft_top_analysis;
extern const struct weft_analysis weft_cpus_analysis;
extern const struct weft_analysis weft_stats_analysis;
extern const struct weft_analysis weft_syscalls_analysis;
extern const struct weft_analysis weft_sched_analysis;
extern const struct weft_analysis weft_irq_analysis;
extern const struct weft_analysis weft_io_analysis;
extern const struct weft_analysis weft_memory_analysis;
extern const struct weft_analysis weft_locks_analysis;
extern const struct weft_analysis weft_slow_analysis;
extern const struct weft_analysis weft_spans_analysis;
extern const struct weft_analysis weft_flame_analysis;
extern const struct weft_analysis weft_tasks_analysis;
extern const struct weft_analysis weft_diff_analysis;

#endif
