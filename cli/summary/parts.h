/* The parts of the summary, from the top of the screen down. */
#pragma once

#include "analysis/ranks/compare.h"

#include <stdio.h>

struct summary {
    FILE *out;
    size_t width;
    const struct view *view;
    struct findings findings;
    /* Several reports have no one view; this hands over their summed tables. */
    struct table (*table_of)(void *tables, const char *name);
    void *tables;
};

size_t summary_width(FILE *out);

void summary_print_overview(const struct summary *summary);
/* `run` is NULL for a single report. */
void summary_print_ranks(const struct summary *summary, const struct rank_digests *digests,
                         const struct run *run);
void summary_print_rank_table(const struct summary *summary, const struct rank_digests *digests,
                              const struct run *run);
void summary_print_gpu_notes(const struct summary *summary); /* a part of the overview */
void summary_print_kernel_counters(const struct summary *summary);
void summary_print_findings(const struct summary *summary);
void summary_print_tops(const struct summary *summary);
void summary_print_gaps(const struct summary *summary);

/* Prints a label, which may be "", and beside it text that is wrapped and made printable. */
void summary_line(const struct summary *summary, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
