/* What slowed the job, with evidence and a cure. Where there are steps, only the steady ones are judged. */
#pragma once

#include "analysis/idle.h"
#include "analysis/steps.h"
#include "analysis/table.h"

struct finding {
    const char *id;
    int64_t cost; /* the most wall time that the cure could save */
    char *evidence, *advice, *where;
    struct span example;
};

struct findings {
    struct view view; /* the part that was judged */
    struct steady_steps steps;
    struct idle idle;
    ARRAY(struct finding) found; /* the costliest first */
};

void findings_find(struct findings *findings, const struct view *view);
void finding_free(struct finding *finding);
void findings_free(struct findings *findings);

/* Appends to the `findings` table. `span` is the time of which the cost is a share. */
void findings_add_row(struct table *table, const struct finding *finding, int64_t span);
