/* Reads the reports of a run one after another, and keeps only what `cprof stats` prints of them. */
#pragma once

#include "analysis/ranks/combine.h"
#include "analysis/ranks/compare.h"
#include "cli/run.h"

/* What the summary tells of one report. */
struct report_note {
    int64_t duration;
    size_t steps;
    int64_t median_step;
    char *ending; /* NULL when it exited with status 0 */
    char *gaps;   /* the end of its own summary */
};

struct gathered {
    struct run *run;
    bool for_summary;
    ARRAY(struct combined) tables;
    ARRAY(char *) why_empty; /* for each table, as the first report without rows explains it */
    struct rank_digests digests;
    ARRAY(struct report_note) notes; /* only for the summary */
    char *command;
    bool is_partial; /* some table stops early, as a report was too large to hold */
};

/* Prints its own errors, and returns an exit status. */
int gather(struct gathered *gathered, struct run *run, const struct selection *selection,
           const struct table_kind *const *kinds, size_t count, bool for_summary);
/* NULL unless it was asked for. */
struct table *gathered_table(const struct gathered *gathered, const char *name);
void gathered_free(struct gathered *gathered);
