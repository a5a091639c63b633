#include "analysis/ranks/compare.h"
#include "base/memory.h"

static void text_or_null(struct table *table, bool known, const char *text)
{
    if (known)
        table_text(table, text);
    else
        table_null(table);
}

void ranks_fill(struct table *table, const struct rank_digests *digests, const struct run *run,
                const char *host)
{
    const struct rank_digest *straggler = ranks_straggler(digests);
    array_each (rank, &digests->ranks) {
        struct run_part part = run ? run->parts.items[rank->part] : (struct run_part){0};
        bool talks = rank->collectives.source != COLLECTIVES_UNSEEN;
        table_integer_or_null(table, rank->rank.launcher, rank->rank.number);
        table_text(table, run ? part.host : host);
        table_integer(table, rank->pid);
        table_integer_or_null(table, rank->cpu >= 0, rank->cpu);
        table_integer_or_null(table, rank->gpu >= 0, rank->gpu);
        table_integer_or_null(table, rank->collectives.source > COLLECTIVES_SAMPLED, rank->shown_collectives);
        table_integer_or_null(table, talks, rank->communication);
        table_integer_or_null(table, rank->late >= 0, rank->late);
        table_integer(table, rank == straggler);
        text_or_null(table, talks, collective_source_name(rank->collectives.source));
        text_or_null(table, rank->rank.launcher, rank_launcher_name(rank->rank.launcher));
        table_integer_or_null(table, rank->rank.world_size, rank->rank.world_size);
        table_text(table, rank->ending);
        table_text(table, clock_basis_name(part.basis));
        table_integer(table, part.correction);
        table_integer_or_null(table, part.basis != CLOCK_WALL, part.uncertainty);
        text_or_null(table, run, part.path);
    }
}

static void fill(struct table *table, const struct view *view)
{
    struct rank_digests digests = {0};
    digests_add(&digests, view, 0, false);
    ranks_compare(&digests);
    ranks_fill(table, &digests, view->trace->run,
               json_text(cJSON_GetObjectItem(view->trace->manifest, "host"), "name"));
    digests_free(&digests);
}

static char *explain_no_ranks(const struct view *view __attribute__((unused)))
{
    return xstrdup(
        "no process had a rank from torchrun, MPI or Slurm in its environment, and no two ran collectives");
}

const struct table_kind ranks_table = {
    "ranks",
    "each rank of a distributed job, and how long it kept the others waiting",
    (const struct column[]){
        {"rank", "rank", COLUMN_ID},
        {"host", "host", COLUMN_TEXT},
        {"pid", "pid", COLUMN_ID},
        {"cpu_ns", "CPU", COLUMN_TIME},
        {"gpu_ns", "kernels", COLUMN_TIME},
        {"collectives", "collectives", COLUMN_COUNT},
        {"communication_ns", "in them", COLUMN_TIME},
        {"late_ns", "late by", COLUMN_TIME},
        {"straggler", NULL, COLUMN_FLAG},
        {"backend", NULL, COLUMN_TEXT},
        {"launcher", NULL, COLUMN_TEXT},
        {"world_size", NULL, COLUMN_COUNT},
        {"ending", NULL, COLUMN_TEXT},
        {"clock", NULL, COLUMN_TEXT},
        {"clock_correction_ns", NULL, COLUMN_TIME},
        {"clock_uncertainty_ns", NULL, COLUMN_TIME},
        {"report", NULL, COLUMN_TEXT},
        {0},
    },
    fill,
    explain_no_ranks,
    .sums = false,
};
