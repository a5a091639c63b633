#include "analysis/compare.h"

#include "analysis/captured.h"
#include "analysis/explain.h"
#include "analysis/per_step.h"
#include "analysis/steps.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>

/* A change is real when it exceeds this many standard errors of the steps... */
#define STANDARD_ERRORS 3.0
/* ...and this share of the time, by which two runs of one program differ even when each is steady. */
#define DRIFT 0.02
/* With one reading on each side, only a guess at the noise is left. */
#define DRIFT_WITHOUT_STEPS 0.1

enum {
    FEWEST_STEPS = 3,
};

static const struct column columns[] = {
    {"before_ns", "before", COLUMN_TIME},
    {"after_ns", "after", COLUMN_TIME},
    {"change_ns", "change", COLUMN_TIME},
    {"change", "", COLUMN_SHARE},
    {"noise_ns", "noise", COLUMN_TIME},
    {"before_count", NULL, COLUMN_REAL},
    {"after_count", NULL, COLUMN_REAL},
    {"verdict", "verdict", COLUMN_TEXT},
    {"kind", "kind", COLUMN_TEXT},
    {"name", "name", COLUMN_NAME},
    {0},
};

struct side {
    const struct step *steps;
    size_t count;
    struct step whole;
    step_costs costs;
};

struct change {
    const char *kind, *name;
    struct step_cost before, after;
};

static void open_side(struct side *side, const struct view *view, bool by_step)
{
    struct steady_steps steady = steps_steady(view);
    struct view held = view_captured(view);
    side->whole = (struct step){view_start(&held), view_end(&held)};
    side->steps = by_step ? steady.first : &side->whole;
    side->count = by_step ? steady.count : 1;
    side->costs = step_costs_find(view, side->steps, side->count);
}

static struct step_cost mean_step(const struct side *side)
{
    struct step_cost cost = {.count = 1};
    for (size_t i = 0; i < side->count; i++)
        cost.mean += (double)step_time(&side->steps[i]) / (double)side->count;
    for (size_t i = 0; side->count > 1 && i < side->count; i++)
        cost.variance += pow((double)step_time(&side->steps[i]) - cost.mean, 2) / (double)(side->count - 1);
    return cost;
}

/* Its variance comes from the median deviation, so that a few slow steps hide no change in the others. */
static struct step_cost median_step(const struct side *side)
{
    int64_t median = steps_median(side->steps, side->count);
    auto_free struct step *deviations = xcalloc(side->count, sizeof *deviations);
    for (size_t i = 0; i < side->count; i++)
        deviations[i].end = llabs(step_time(&side->steps[i]) - median);
    /* For normal noise, 1.483 of these is one standard deviation, and a median errs 1.253 times as much as a
     * mean. */
    double deviation = 1.483 * 1.253 * (double)steps_median(deviations, side->count);
    return (struct step_cost){.mean = (double)median, .variance = deviation * deviation, .count = 1};
}

/* Returns the share by which it is slower beyond doubt, or 0. */
static double add_change(struct comparison *comparison, const struct change *change)
{
    const struct step_cost *before = &change->before, *after = &change->after;
    double difference = after->mean - before->mean, noise = DRIFT_WITHOUT_STEPS * before->mean;
    if (comparison->steps_before)
        noise = fmax(DRIFT * before->mean,
                     STANDARD_ERRORS * sqrt(before->variance / (double)comparison->steps_before +
                                            after->variance / (double)comparison->steps_after));
    bool is_real = fabs(difference) > noise;
    struct table *table = &comparison->changes;
    table_integer(table, llround(before->mean));
    table_integer(table, llround(after->mean));
    table_integer(table, llround(difference));
    table_real(table, difference / before->mean);
    table_integer(table, llround(noise));
    table_real(table, before->count);
    table_real(table, after->count);
    table_text(table, !is_real         ? "same"
                      : !before->mean  ? "new"
                      : !after->mean   ? "gone"
                      : difference > 0 ? "slower"
                                       : "faster");
    table_text(table, change->kind);
    table_text(table, change->name);
    return is_real && difference > 0 ? difference / before->mean : 0;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return COMPARE(fabs(b->after.mean - b->before.mean), fabs(a->after.mean - a->before.mean))
               ?: strcmp(a->kind, b->kind) ?: strcmp(a->name, b->name);
}

static void add_parts(struct comparison *comparison, const step_costs *before, const step_costs *after)
{
    ARRAY(struct change) changes = {0};
    array_each (cost, before) {
        const struct step_cost *now = step_costs_lookup(after, cost);
        *array_push(&changes) = (struct change){cost_kind_names[cost->kind], cost->name, *cost,
                                                now ? *now : (struct step_cost){0}};
    }
    array_each (cost, after)
        if (!step_costs_lookup(before, cost))
            *array_push(&changes) = (struct change){cost_kind_names[cost->kind], cost->name, .after = *cost};
    array_sort(&changes, compare_changes);
    array_each (change, &changes)
        add_change(comparison, change);
    array_free(&changes);
}

static void warn_if_different(struct comparison *comparison, const char *what, const char *before,
                              const char *after)
{
    if (!text_equal(before, after))
        *array_push(&comparison->warnings) =
            text_format("%s was %s before and %s after, which may itself change the figures", what,
                        *before ? before : "absent", *after ? after : "absent");
}

/* The mode that a process chose in place of the plan's, or else the plan's. */
static const char *mode_in_effect(const struct trace *trace, const char *id)
{
    uint32_t root = trace_root(trace)->id;
    const char *mode = json_text(trace_planned(trace, id), "mode");
    array_each (row, &trace->decisions)
        if (row->chosen && row->process == root && text_equal(trace_text(trace, row->id), id))
            mode = trace_text(trace, row->mode);
    return mode;
}

/* A run that died half way looks fast. */
static void warn_of_ending(struct comparison *comparison, const struct trace *trace, const char *when)
{
    const struct process_row *root = trace_root(trace);
    auto_free char *ending = explain_ending(trace, root);
    if (root->signal || root->exit_code > 0)
        *array_push(&comparison->warnings) =
            text_format("the %s run %s, so it may have done less work", when, ending);
}

static void add_warnings(struct comparison *comparison, const struct trace *before, const struct trace *after)
{
    const cJSON *plan;
    cJSON_ArrayForEach (plan, cJSON_GetObjectItem(before->manifest, "decisions")) {
        const char *id = json_text(plan, "id");
        auto_free char *what = text_format("the decision %s", id);
        warn_if_different(comparison, what, mode_in_effect(before, id), mode_in_effect(after, id));
    }
    char *rates[2];
    const char *gpus[2];
    for (int i = 0; i < 2; i++) {
        const struct trace *trace = i ? after : before;
        rates[i] = text_format("%g Hz",
                               cJSON_GetNumberValue(cJSON_GetObjectItem(trace->manifest, "sample_rate_hz")));
        gpus[i] = trace->devices.count ? trace_text(trace, trace->devices.items->name) : "";
        if (trace->losses.count)
            *array_push(&comparison->warnings) =
                text_format("the %s report lost some of its data; see 'cprof stats --report losses'",
                            i ? "second" : "first");
        if (trace->held_until < TIME_NEVER)
            *array_push(&comparison->warnings) = text_format(
                "the %s report is large, and only its first part is compared; --range picks another",
                i ? "second" : "first");
    }
    warn_if_different(comparison, "the sample rate", rates[0], rates[1]);
    warn_if_different(comparison, "the GPU", gpus[0], gpus[1]);
    free(rates[0]);
    free(rates[1]);
}

struct comparison compare_runs(const struct view *before, const struct view *after)
{
    struct comparison comparison = {.changes = {.columns = columns}};
    bool by_step = steps_steady(before).count >= FEWEST_STEPS && steps_steady(after).count >= FEWEST_STEPS;
    struct side old, new;
    open_side(&old, before, by_step);
    open_side(&new, after, by_step);
    add_warnings(&comparison, before->trace, after->trace);
    warn_of_ending(&comparison, before->trace, "first");
    warn_of_ending(&comparison, after->trace, "second");
    if (by_step) {
        comparison.steps_before = old.count;
        comparison.steps_after = new.count;
        comparison.slowdown =
            add_change(&comparison, &(struct change){"step", "median", median_step(&old), median_step(&new)});
    }
    struct change whole = {by_step ? "step" : "run", by_step ? "mean" : "wall time", mean_step(&old),
                           mean_step(&new)};
    comparison.slowdown = fmax(comparison.slowdown, add_change(&comparison, &whole));
    add_parts(&comparison, &old.costs, &new.costs);
    step_costs_free(&old.costs);
    step_costs_free(&new.costs);
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    table_free(&comparison->changes);
    array_each (warning, &comparison->warnings)
        free(*warning);
    array_free(&comparison->warnings);
}
