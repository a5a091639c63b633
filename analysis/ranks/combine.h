/* Makes one table of a run from that table of each of its reports. Tables that sum by name are summed
 * further; the rest are put one after another, with the report as a first column. */
#pragma once

#include "analysis/ranks/run.h"
#include "analysis/table.h"

struct combined {
    const struct table_kind *kind;
    struct table table;

    const struct summing *summing; /* NULL where rows are put one after another */
    struct column *columns;
    struct intern keys;  /* numbered as the rows are, from 1 */
    ARRAY(size_t) parts; /* of each row */
};

void combined_open(struct combined *combined, const struct table_kind *kind);
/* Frees `table`. */
void combined_add(struct combined *combined, struct table *table, const struct run *run, size_t part);
/* Only where rows are put one after another. */
void combined_remove(struct combined *combined, size_t row);
/* Call once the run's clocks are lined up. */
void combined_finish(struct combined *combined, const struct run *run);
void combined_free(struct combined *combined);
