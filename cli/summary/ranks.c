/* The summary's lines on the ranks of a distributed job. */
#include "analysis/print.h"
#include "analysis/words.h"
#include "base/memory.h"
#include "cli/summary/parts.h"

enum {
    MOST_ROWS = 8,
    MOST_NAMED = 8,
};

static void print_count(const struct summary *summary, const struct rank_digests *digests)
{
    struct rank first = digests->ranks.items->rank;
    buffer absent = {0};
    uint32_t expected = 0, present = 0, named = 0;
    const struct rank_digest *repeated = NULL;
    for (size_t i = 0; first.launcher && i <= digests->ranks.count; i++) {
        const struct rank_digest *rank = i < digests->ranks.count ? &digests->ranks.items[i] : NULL;
        if (rank && !rank->rank.launcher)
            continue;
        uint32_t number = rank ? rank->rank.number : first.world_size;
        for (; expected < number && named <= MOST_NAMED; expected++)
            if (named++ < MOST_NAMED)
                buffer_format(&absent, "%s%u", absent.count ? ", " : "", expected);
        if (rank && i && number == rank[-1].rank.number)
            repeated = rank;
        else
            present += rank != NULL;
        expected = number + 1;
    }
    if (!first.launcher)
        summary_line(summary, "Ranks", "%zu, which no launcher numbered", digests->ranks.count);
    else if (absent.count)
        summary_line(summary, "Ranks", "%u, under %s; not in %s: rank %s%s", present,
                     rank_launcher_name(first.launcher), summary->view ? "this report" : "these reports",
                     absent.items, named > MOST_NAMED ? " and more" : "");
    else
        summary_line(summary, "Ranks", "%u, under %s", present, rank_launcher_name(first.launcher));
    if (repeated)
        summary_line(summary, "", "several reports hold rank %u, so they may be of different runs",
                     repeated->rank.number);
    array_free(&absent);
}

static void print_verdict(const struct summary *summary, const struct rank_digests *digests,
                          const struct run *run)
{
    const struct rank_digest *straggler = ranks_straggler(digests);
    bool compared = false;
    array_each (rank, &digests->ranks)
        compared |= rank->late >= 0;
    auto_free char *name = straggler ? rank_name(straggler, run) : NULL;
    auto_free char *absent = ranks_absentee(digests, run);
    if (absent)
        summary_line(summary, "", "%s", absent);
    if (straggler)
        summary_line(summary, "", "the straggler is %s: the others waited %s for it", name,
                     say_time(straggler->late).text);
    else if (compared && !absent)
        summary_line(summary, "", "none keeps the others waiting");
    else if (!absent)
        summary_line(summary, "",
                     "too few collectives were seen to tell whether one keeps the others waiting");
}

void summary_print_ranks(const struct summary *summary, const struct rank_digests *digests,
                         const struct run *run)
{
    if (digests->ranks.count == 1 && digests->ranks.items->rank.world_size > 1)
        summary_line(summary, "Rank", "%u of %u; to compare the ranks, give 'cprof stats' all their reports",
                     digests->ranks.items->rank.number, digests->ranks.items->rank.world_size);
    if (digests->ranks.count < 2)
        return;
    print_count(summary, digests);
    print_verdict(summary, digests, run);
}

void summary_print_rank_table(const struct summary *summary, const struct rank_digests *digests,
                              const struct run *run)
{
    if (digests->ranks.count < 2)
        return;
    struct table table = {.columns = ranks_table.columns};
    const cJSON *host = run ? NULL : cJSON_GetObjectItem(summary->view->trace->manifest, "host");
    ranks_fill(&table, digests, run, json_text(host, "name"));
    if (digests->ranks.count > MOST_ROWS)
        table_sort(&table, "late_ns");
    fputc('\n', summary->out);
    table_print_text(summary->out, &table,
                     (struct text_layout){.width = summary->width, .most_rows = MOST_ROWS});
    if (digests->ranks.count > MOST_ROWS)
        fprintf(summary->out, "and %zu more: see --report ranks\n", digests->ranks.count - MOST_ROWS);
    table_free(&table);
}
