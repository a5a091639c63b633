/* Compares the ranks of a run. Ranks meet in collectives, so the slow one is the one that waits least in
 * them, which takes no common clock to see. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/ranks/digest.h"

/* Sets each rank's `late`, and sorts them by number. */
void ranks_compare(struct rank_digests *digests);
/* After ranks_compare: the rank that holds up the others, or NULL. */
const struct rank_digest *ranks_straggler(const struct rank_digests *digests);
/* Names a rank that never came to a long last collective of another, as in a hang; in new memory, or NULL. */
char *ranks_absentee(const struct rank_digests *digests, const struct run *run);
/* `run` may be NULL. The caller frees the finding's texts. */
struct finding straggler_describe(const struct rank_digests *digests, const struct rank_digest *straggler,
                                  const struct run *run);
/* What is left of another finding's cost once a straggler has its share, or -1 when under half is. `span` is
 * the time that was judged. */
int64_t straggler_discount(const struct rank_digest *straggler, const char *id, int64_t cost, int64_t span);
/* "rank 3 on node7", or by pid where no launcher gave a number. In new memory. */
char *rank_name(const struct rank_digest *rank, const struct run *run);

/* table.c */
extern const struct table_kind ranks_table;
/* `run` is NULL for a single report, which was recorded on `host`. */
void ranks_fill(struct table *table, const struct rank_digests *digests, const struct run *run,
                const char *host);
