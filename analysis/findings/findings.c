#include "analysis/findings/checks.h"
#include "base/memory.h"

static void (*const checks[])(struct findings *) = {
    check_slow_loader,     check_pageable_copy, check_frequent_sync,
    check_launch_bound,    check_cpu_throttled, check_thread_oversubscription,
    check_allocator_churn, check_recompilation, check_exposed_communication,
    check_gpu_shared,      check_straggler,
};

void finding_add(struct findings *findings, const char *id, int64_t cost, struct place place,
                 struct span example, char *evidence, char *advice)
{
    *array_push(&findings->found) =
        (struct finding){id,     earlier(cost, view_span(&findings->view)), evidence,
                         advice, place_text(findings->view.trace, place),   example};
}

struct words say_time_per_step(const struct findings *findings, int64_t time)
{
    struct words words;
    int64_t steps = (int64_t)findings->steps.count;
    snprintf(words.text, sizeof words.text, "%.30s %s", say_time(time / later(steps, 1)).text,
             steps ? "a step" : "in all");
    return words;
}

struct words say_count_per_step(const struct findings *findings, int64_t count)
{
    struct words words;
    int64_t steps = (int64_t)findings->steps.count;
    if (steps && count % steps && count < 10 * steps)
        snprintf(words.text, sizeof words.text, "%.2g a step", share_of(count, steps));
    else
        snprintf(words.text, sizeof words.text, "%.30s %s", say_count(count / later(steps, 1)).text,
                 steps ? "a step" : "in all");
    return words;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return COMPARE(b->cost, a->cost) ?: strcmp(a->id, b->id);
}

void findings_find(struct findings *findings, const struct view *view)
{
    *findings = (struct findings){.view = view_steady(view), .steps = steps_steady(view)};
    findings->idle = idle_find(&findings->view);
    for (size_t i = 0; i < LENGTH(checks); i++)
        checks[i](findings);
    array_sort(&findings->found, compare_findings);
}

void finding_free(struct finding *finding)
{
    free(finding->evidence);
    free(finding->advice);
    free(finding->where);
}

void findings_free(struct findings *findings)
{
    array_each (finding, &findings->found)
        finding_free(finding);
    array_free(&findings->found);
    idle_free(&findings->idle);
}

void findings_add_row(struct table *table, const struct finding *finding, int64_t span)
{
    bool has_example = finding->example.end > finding->example.start;
    table_text(table, finding->id);
    table_integer(table, finding->cost);
    table_real(table, share_of(finding->cost, span));
    table_format(table, "%s%s%s", finding->evidence, *finding->where ? "; at " : "", finding->where);
    table_text(table, finding->advice);
    table_text(table, finding->where);
    table_integer_or_null(table, has_example, finding->example.start);
    table_integer_or_null(table, has_example, finding->example.end);
}

static void fill_findings(struct table *table, const struct view *view)
{
    struct findings findings;
    findings_find(&findings, view);
    array_each (finding, &findings.found)
        findings_add_row(table, finding, view_span(&findings.view));
    findings_free(&findings);
}

static char *explain_no_findings(const struct view *view)
{
    (void)view;
    return xstrdup("what was recorded shows none of the faults that cprof knows");
}

const struct table_kind findings_table = {
    "findings",
    "what slowed the job, by the most that a cure could save",
    (const struct column[]){
        {"id", "finding", COLUMN_TEXT},
        {"cost_ns", "cost", COLUMN_TIME},
        {"share", "share", COLUMN_SHARE},
        {"evidence", "evidence", COLUMN_TEXT},
        {"advice", "advice", COLUMN_TEXT},
        {"where", NULL, COLUMN_TEXT},
        {"start_ns", NULL, COLUMN_TIME},
        {"end_ns", NULL, COLUMN_TIME},
        {0},
    },
    fill_findings,
    explain_no_findings,
    .sums = false,
};
