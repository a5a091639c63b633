/* Finds the passes of the job's main loop: from ranges or scopes named like steps, or else from the
 * optimizer, or else from the DataLoader. A step lasts from the end of one of those to the end of the next,
 * so the wait for a batch belongs to the step that uses it. */
#pragma once

#include "analysis/filters.h"
#include "analysis/spans.h"

void steps_find(struct trace *trace);

/* The steps that lie wholly in view_captured, warm-up apart. */
struct steady_steps {
    const struct step *first;
    size_t count;
    int64_t median;
    const struct step *slowest;
};

struct steady_steps steps_steady(const struct view *view);
/* The index of the first that ends after a time, or `count`. */
size_t steps_search(const struct step *steps, size_t count, int64_t time);
/* Of at least one. */
int64_t steps_median(const struct step *steps, size_t count);
/* The view cut to its steady steps, or else view_captured. It is not to be closed. */
struct view view_steady(const struct view *view);

static inline struct span view_window(const struct view *view)
{
    return (struct span){view_start(view), view_end(view)};
}

static inline int64_t step_time(const struct step *step)
{
    return step->end - step->start;
}
