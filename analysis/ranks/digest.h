/* What is kept of each rank once its report is freed: enough to compare the ranks and to line up their
 * clocks. */
#pragma once

#include "analysis/ranks/collectives.h"
#include "analysis/ranks/run.h"
#include "analysis/spans.h"
#include "base/rank.h"

/* What a rank may have been doing while the others waited, in the order in which each is suspected. */
enum activity {
    ACTIVITY_KERNELS,
    ACTIVITY_CPU_WAIT,
    ACTIVITY_PYTHON, /* by line */
    ACTIVITY_RANGE,  /* by name */
    ACTIVITY_NATIVE, /* by function */
    ACTIVITY_COUNT,
};

struct rank_digest {
    struct rank rank; /* without a launcher where the environment named no rank */
    size_t part;      /* of the run */
    uint32_t pid;     /* of the process that communicates, or else the first */
    char *ending;
    int64_t cpu, gpu; /* negative when not measured */

    /* Times count from the start of its own report. */
    struct collectives collectives;
    int64_t shown_collectives, communication;
    /* Where there are steps, only the steady ones are judged. The window runs from the end of the first
     * collective there, which absorbs the skew of starting up, to the end of the last. `waiting` is the part
     * of it with a collective under way. */
    int64_t judged_collectives, waiting;
    struct span window;
    struct map spent; /* time within the window, by map_pair(activity, name in `names`) */

    /* From ranks_compare: the time over which it was compared, or 0; and how much less of that it waited than
     * the others, or -1. */
    int64_t judged, late;
};

struct rank_digests {
    ARRAY(struct rank_digest) ranks;
    struct intern names;
};

/* Adds the ranks of a view: of the report `part`, loaded without a shift, or of a whole run. Where no
 * launcher named any, each process that communicates counts as one; failing that, each report does, if there
 * are several. */
void digests_add(struct rank_digests *digests, const struct view *view, size_t part, bool is_one_of_many);
void digests_free(struct rank_digests *digests);

/* clocks.c: corrects each other machine's clock as far as the collectives allow, and sets the shifts again.
 */
void run_align(struct run *run, const struct rank_digests *digests);
/* One sentence on how well the machines' clocks agree, in new memory. */
char *run_describe_clocks(const struct run *run);
const char *clock_basis_name(enum clock_basis basis);
