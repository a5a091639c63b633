/* When a process took part in collective communication. */
#pragma once

#include "analysis/filters.h"

/* How collectives are seen, from the least exact to the most. A rank is judged by the best that it has. */
enum collective_source {
    COLLECTIVES_UNSEEN,
    COLLECTIVES_SAMPLED, /* CPU samples inside MPI's calls, which spin while they wait */
    COLLECTIVES_RANGES,  /* NVTX ranges named after MPI's calls */
    COLLECTIVES_GLOO,    /* PyTorch's gloo: operators */
    COLLECTIVES_NCCL,    /* NCCL's kernels */
};

struct collective {
    int64_t start, end;
    uint32_t kind;  /* a hash of its name */
    bool binds_all; /* no rank can finish it before every rank has begun it */
    bool is_shown;  /* by the view */
};

struct collectives {
    enum collective_source source;
    ARRAY(struct collective) list; /* by start */
};

/* Indexed by process. Hidden ones are included, unless their times are suspect. */
struct collectives *collectives_find(const struct view *view);
void collectives_free(struct collectives *by_process, size_t count);

/* The name of a source for people: "nccl", "gloo" or "mpi". */
const char *collective_source_name(enum collective_source source);
