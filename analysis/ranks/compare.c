#include "analysis/ranks/compare.h"

#include "analysis/findings/checks.h"
#include "base/clock.h"
#include "base/memory.h"

#include <math.h>

enum {
    FEWEST_COLLECTIVES = 4,
    LEAST_COST = 10 * MILLISECOND,
};

/* Of the time judged. Ranks that do equal work differ by less. */
#define LEAST_SHARE 0.08

typedef ARRAY(double) reals;

static int compare_reals(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* The median of at least two sorted values, once one that equals `own` is left out. */
static double median_of_others(const reals *sorted, double own)
{
    size_t others = sorted->count - 1, low = (others - 1) / 2, high = others / 2;
    return (sorted->items[low + (sorted->items[low] >= own)] +
            sorted->items[high + (sorted->items[high] >= own)]) /
           2;
}

static int64_t window_of(const struct rank_digest *rank)
{
    return rank->window.end - rank->window.start;
}

/* Samples may miss a slow rank's short stays in MPI altogether, so then every rank takes the widest window.
 */
static void choose_judged(struct rank_digests *digests)
{
    int64_t widest = 0;
    array_each (rank, &digests->ranks)
        if (rank->collectives.source == COLLECTIVES_SAMPLED && rank->judged_collectives >= FEWEST_COLLECTIVES)
            widest = later(widest, window_of(rank));
    array_each (rank, &digests->ranks) {
        if (rank->collectives.source > COLLECTIVES_SAMPLED)
            rank->judged = rank->judged_collectives >= FEWEST_COLLECTIVES ? window_of(rank) : 0;
        else
            rank->judged =
                rank->collectives.source || (rank->rank.launcher && rank->spent.count) ? widest : 0;
    }
}

static int compare_numbers(const void *left, const void *right)
{
    const struct rank_digest *a = left, *b = right;
    return COMPARE(!a->rank.launcher, !b->rank.launcher)
               ?: COMPARE(a->rank.number, b->rank.number) ?: COMPARE(a->part, b->part) ?: COMPARE(a->pid, b->pid);
}

void ranks_compare(struct rank_digests *digests)
{
    array_sort(&digests->ranks, compare_numbers);
    choose_judged(digests);
    reals shares = {0};
    array_each (rank, &digests->ranks)
        if (rank->judged)
            *array_push(&shares) = share_of(rank->waiting, rank->judged);
    array_sort(&shares, compare_reals);
    array_each (rank, &digests->ranks) {
        double own = share_of(rank->waiting, rank->judged);
        rank->late = rank->judged && shares.count > 1
                         ? later(0, llround((median_of_others(&shares, own) - own) * (double)rank->judged))
                         : -1;
    }
    array_free(&shares);
}

const struct rank_digest *ranks_straggler(const struct rank_digests *digests)
{
    const struct rank_digest *latest = NULL;
    array_each (rank, &digests->ranks)
        if (rank->late >= LEAST_COST && share_of(rank->late, rank->judged) >= LEAST_SHARE &&
            (!latest || rank->late > latest->late))
            latest = rank;
    return latest;
}

char *rank_name(const struct rank_digest *rank, const struct run *run)
{
    bool has_host = run && run_has_many_machines(run);
    return text_format("%s %u%s%s", rank->rank.launcher ? "rank" : "process",
                       rank->rank.launcher ? rank->rank.number : rank->pid, has_host ? " on " : "",
                       has_host ? run->parts.items[rank->part].host : "");
}

static struct span last_collective(const struct rank_digest *rank, const struct run *run)
{
    if (rank->collectives.source <= COLLECTIVES_SAMPLED || !rank->collectives.list.count)
        return (struct span){0};
    const struct collective *last = array_last(&rank->collectives.list);
    int64_t shift = run ? run->parts.items[rank->part].shift : 0;
    return last->is_shown ? (struct span){last->start + shift, last->end + shift} : (struct span){0};
}

char *ranks_absentee(const struct rank_digests *digests, const struct run *run)
{
    const struct rank_digest *waiter = NULL, *absent = NULL;
    struct span wait = {0, SECOND};
    int64_t last_seen = TIME_NEVER;
    array_each (rank, &digests->ranks) {
        struct span last = last_collective(rank, run);
        if (last.end - last.start > wait.end - wait.start) {
            waiter = rank;
            wait = last;
        }
        if (last.end && last.end < last_seen) {
            absent = rank;
            last_seen = last.end;
        }
    }
    /* Had it come late, it would have left with the others. */
    if (!waiter || !absent || last_seen > wait.start + (wait.end - wait.start) / 2)
        return NULL;
    auto_free char *one = rank_name(absent, run), *other = rank_name(waiter, run);
    return text_format("%s never came to the last collective, in which %s waited %s", one, other,
                       say_time(wait.end - wait.start).text);
}

/* How much longer the straggler spent on something than the median of the others did. */
static int64_t excess_of(const struct rank_digests *digests, const struct map_entry *own)
{
    reals times = {0};
    array_each (rank, &digests->ranks) {
        const struct map_entry *entry = map_find(&rank->spent, own->key);
        if (rank->judged)
            *array_push(&times) = entry ? (double)entry->value : 0;
    }
    array_sort(&times, compare_reals);
    double usual = times.count > 1 ? median_of_others(&times, (double)own->value) : 0;
    array_free(&times);
    return llround((double)own->value - usual);
}

struct cause {
    enum activity activity;
    const char *name;
    int64_t excess;
};

/* The first kind of activity that accounts for half of the delay, or ACTIVITY_COUNT. */
static struct cause find_cause(const struct rank_digests *digests, const struct rank_digest *straggler)
{
    struct cause cause = {ACTIVITY_COUNT, "", 0};
    map_each (entry, &straggler->spent) {
        enum activity activity = entry->key >> 32;
        int64_t excess = (int64_t)entry->value < straggler->late / 2 ? 0 : excess_of(digests, entry);
        if (excess >= straggler->late / 2 &&
            (activity < cause.activity || (activity == cause.activity && excess > cause.excess)))
            cause = (struct cause){activity, intern_get(&digests->names, (uint32_t)entry->key).bytes, excess};
    }
    return cause;
}

static void name_the_others(buffer *evidence, const struct rank_digests *digests,
                            const struct rank_digest *straggler, const struct run *run)
{
    enum {
        MOST_NAMED = 3
    };
    size_t count = 0;
    array_each (rank, &digests->ranks) {
        if (rank == straggler || rank->late < straggler->late / 2 || count++ >= MOST_NAMED)
            continue;
        auto_free char *name = rank_name(rank, run);
        buffer_format(evidence, "%s%s", count == 1 ? "; nearly as late: " : ", ", name);
    }
    if (count > MOST_NAMED)
        buffer_format(evidence, " and %zu more", count - MOST_NAMED);
}

struct finding straggler_describe(const struct rank_digests *digests, const struct rank_digest *straggler,
                                  const struct run *run)
{
    static const struct {
        const char *what, *advice;
    } words[] = {
        [ACTIVITY_KERNELS] = {"in its own kernels",
                              "give the ranks equal work (batch by length); if it is equal, check that "
                              "GPU's clocks, temperature and other users"},
        [ACTIVITY_CPU_WAIT] = {"waiting for a CPU",
                               "give that rank as many CPUs as the others, and check its pinning and "
                               "what else runs on its machine"},
        [ACTIVITY_PYTHON...
            ACTIVITY_NATIVE] = {"in one place",
                                "share that work evenly between the ranks, or move it off the "
                                "step (logging, checkpoints, slow storage)"},
        [ACTIVITY_COUNT] =
            {NULL, "compare that rank's steps with another's in 'cprof view', and even out their work"},
    };
    struct cause cause = find_cause(digests, straggler);
    auto_free char *name = rank_name(straggler, run);
    buffer evidence = {0};
    buffer_format(&evidence,
                  "%s is late to the collectives: in %s it waited %s in them, and the others %s (median)",
                  name, say_time(straggler->judged).text, say_time(straggler->waiting).text,
                  say_time(straggler->waiting + straggler->late).text);
    if (cause.excess)
        buffer_format(&evidence, "; it spent %s more than they did %s", say_time(cause.excess).text,
                      words[cause.activity].what);
    name_the_others(&evidence, digests, straggler, run);
    return (struct finding){
        .id = "straggler",
        .cost = straggler->late,
        .evidence = buffer_take(&evidence),
        .advice = xstrdup(words[cause.activity].advice),
        .where = xstrdup(cause.name),
        .example = straggler->window,
    };
}

/* The others wait for a straggler inside collectives, and no overlapping of those would win that time back.
 */
int64_t straggler_discount(const struct rank_digest *straggler, const char *id, int64_t cost, int64_t span)
{
    if (!text_equal(id, "exposed-communication"))
        return cost;
    int64_t left = cost - llround(share_of(straggler->late, straggler->judged) * (double)span);
    return left >= cost / 2 ? left : -1;
}

/* Runs after the other checks. */
void check_straggler(struct findings *findings)
{
    struct rank_digests digests = {0};
    digests_add(&digests, &findings->view, 0, false);
    ranks_compare(&digests);
    const struct rank_digest *straggler = ranks_straggler(&digests);
    for (size_t i = findings->found.count; straggler && i--;) {
        struct finding *other = &findings->found.items[i];
        other->cost = straggler_discount(straggler, other->id, other->cost, view_span(&findings->view));
        if (other->cost < 0) {
            finding_free(other);
            array_remove(&findings->found, i);
        }
    }
    if (straggler)
        *array_push(&findings->found) = straggler_describe(&digests, straggler, findings->view.trace->run);
    digests_free(&digests);
}
