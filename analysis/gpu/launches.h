/* Finds a CUDA call by its correlation id, and the thread on whose behalf it was made. */
#pragma once

#include "analysis/gpu/nesting.h"

struct launches {
    const struct trace *trace;
    uint32_t *by_correlation; /* numbers of api rows, by process, correlation id and start */
    uint32_t *caller;         /* for each api row, the thread that waits for it in backward(), or 0 */
    size_t *latest;           /* the place in by_correlation of the latest search */
};

void launches_build(struct launches *launches, const struct nesting *ops, const struct nesting *ranges);
void launches_free(struct launches *launches);

/* The call behind an event that carries a correlation id, or NULL. */
const struct api_row *launches_find(const struct launches *launches, const struct event *event,
                                    uint32_t correlation);
