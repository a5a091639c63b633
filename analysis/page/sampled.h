/* A thread's samples and states, joined into blocks. */
#pragma once

#include "analysis/page/track.h"

/* A zeroed one is empty. */
struct sampled {
    struct track state, gil;
    struct track line;   /* the innermost line of the user's own Python */
    struct track stack;  /* Python's, a lane for each depth */
    struct track native; /* the innermost native function */
    bool has_switches;
    size_t depth;                  /* of the last Python stack */
    int64_t reached;               /* the end of that sample */
    const struct sample_row *wait; /* the last Python sample that is no tick */
};

/* One for each thread id, in new memory. The caller finishes every track. */
struct sampled *sampled_threads(struct builder *builder);
