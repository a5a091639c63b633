/* One run, recorded as one report or as many, perhaps on many machines. */
#pragma once

#include "analysis/filters.h"

/* What ties a report's clock to the run's. */
enum clock_basis {
    CLOCK_REFERENCE,   /* it is from the same machine as the first report */
    CLOCK_WALL,        /* only the two machines' wall clocks, whose error is unknown */
    CLOCK_CHECKED,     /* the wall clocks, with which the collectives agree */
    CLOCK_COLLECTIVES, /* the collectives, which proved a wall clock wrong */
};

struct run_part {
    char *path, *host;
    char *machine;      /* equal for reports that share a clock */
    int64_t start_unix; /* by its own machine's wall clock */
    int64_t correction; /* added to that clock */
    int64_t shift;      /* from the start of the run to its own */
    enum clock_basis basis;
    int64_t uncertainty;    /* either way; means nothing with CLOCK_WALL */
    uint32_t first_process; /* in the trace of run_load_whole */
};

struct run {
    ARRAY(struct run_part) parts; /* never empty */
    int64_t start_unix;
};

/* `paths` ends with NULL; a folder stands for the *.cprof in it. Reads only the manifests, and lines the
 * reports up by their wall clocks. */
int run_open(struct run *run, char *const *paths, struct error *error);
void run_close(struct run *run);

bool run_has_many_machines(const struct run *run);
/* Works out each shift, and the run's start, from the wall clocks and their corrections. */
void run_set_shifts(struct run *run);

/* All reports as one trace, which the run must outlast. On several machines, its host leads each command.
 */
struct trace *run_load_whole(struct run *run, struct error *error);
/* Which report of such a trace a process is from. */
size_t run_part_of(const struct run *run, uint32_t process);
