#include "cli/gather.h"

#include "analysis/explain.h"
#include "analysis/words.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/summary.h"

/* What is worked out from one report, beside the work on another. */
struct harvest {
    struct report_note note;
    struct table tables[];
};

static bool is_findings(const struct table_kind *kind)
{
    return text_equal(kind->name, "findings");
}

/* A report's own straggler is the slowest of its ranks only; the run's is found later. */
static struct table findings_without_straggler(const struct table_kind *kind, const struct view *view)
{
    struct table table = {.columns = kind->columns};
    struct view held = view_held(view);
    struct findings findings;
    findings_find(&findings, &held);
    array_each (finding, &findings.found)
        if (!text_equal(finding->id, "straggler"))
            findings_add_row(&table, finding, view_span(&findings.view));
    findings_free(&findings);
    return table;
}

static struct report_note note_of(const struct view *view)
{
    const struct process_row *root = trace_root(view->trace);
    struct steady_steps steps = steps_steady(view);
    return (struct report_note){
        .duration = view->trace->duration,
        .steps = steps.count,
        .median_step = steps.median,
        .ending = root->exit_code || root->signal ? explain_ending(view->trace, root) : NULL,
        .gaps = summary_gaps_text(view),
    };
}

static void *prepare(void *context, const struct view *view)
{
    const struct gathered *gathered = context;
    struct harvest *harvest = xcalloc(1, sizeof *harvest + gathered->tables.count * sizeof *harvest->tables);
    for (size_t i = 0; i < gathered->tables.count; i++) {
        const struct table_kind *kind = gathered->tables.items[i].kind;
        struct view shown =
            gathered->for_summary && text_equal(kind->name, "lines") ? view_steady(view) : *view;
        harvest->tables[i] = kind == &ranks_table ? (struct table){.columns = kind->columns}
                             : is_findings(kind)  ? findings_without_straggler(kind, view)
                                                  : table_build(kind, &shown);
    }
    if (gathered->for_summary)
        harvest->note = note_of(view);
    return harvest;
}

static void take(void *context, const struct view *view, size_t part, void *prepared)
{
    struct gathered *gathered = context;
    auto_free struct harvest *harvest = prepared;
    for (size_t i = 0; i < gathered->tables.count; i++) {
        const struct table_kind *kind = gathered->tables.items[i].kind;
        if (!harvest->tables[i].cells.count && !gathered->why_empty.items[i] && kind->explain_empty)
            gathered->why_empty.items[i] = kind->explain_empty(view);
        gathered->is_partial |= !kind->sums && view->to > view->trace->held_until;
        combined_add(&gathered->tables.items[i], &harvest->tables[i], gathered->run, part);
    }
    *array_push(&gathered->notes) = harvest->note;
    if (!part)
        gathered->command = xstrdup(json_text(view->trace->manifest, "command"));
    digests_add(&gathered->digests, view, part, true);
}

static void discount_findings(struct combined *findings, const struct rank_digest *straggler)
{
    struct table *table = &findings->table;
    for (size_t row = table_height(table); row--;) {
        struct cell *cost = (struct cell *)table_cell(table, row, "cost_ns"),
                    *share = (struct cell *)table_cell(table, row, "share");
        int64_t span = share->real > 0 ? (int64_t)((double)cost->integer / share->real) : 0;
        int64_t left = straggler_discount(straggler, table_cell(table, row, "id")->text, cost->integer, span);
        if (left < 0) {
            combined_remove(findings, row);
        } else if (left != cost->integer) {
            cost->integer = left;
            share->real = share_of(left, span);
        }
    }
}

static void add_straggler(struct gathered *gathered, struct combined *findings)
{
    const struct rank_digest *straggler = ranks_straggler(&gathered->digests);
    if (!straggler)
        return;
    discount_findings(findings, straggler);
    struct finding finding = straggler_describe(&gathered->digests, straggler, gathered->run);
    struct table row = {.columns = findings->kind->columns};
    findings_add_row(&row, &finding, straggler->judged);
    combined_add(findings, &row, gathered->run, straggler->part);
    finding_free(&finding);
}

static void finish(struct gathered *gathered)
{
    ranks_compare(&gathered->digests);
    array_each (combined, &gathered->tables) {
        if (is_findings(combined->kind))
            add_straggler(gathered, combined);
        combined_finish(combined, gathered->run);
        if (is_findings(combined->kind))
            table_sort(&combined->table, "cost_ns");
        if (combined->kind == &ranks_table) {
            combined->table.columns = ranks_table.columns;
            ranks_fill(&combined->table, &gathered->digests, gathered->run, NULL);
        }
    }
}

int gather(struct gathered *gathered, struct run *run, const struct selection *selection,
           const struct table_kind *const *kinds, size_t count, bool for_summary)
{
    *gathered = (struct gathered){.run = run, .for_summary = for_summary};
    for (size_t i = 0; i < count; i++) {
        combined_open(array_push(&gathered->tables), kinds[i]);
        array_push(&gathered->why_empty);
    }
    /* A range must mean the same moments on every machine. Without one, a single pass serves for both. */
    int status = selection->range ? run_line_up(run) : 0;
    status = status ?: run_visit(run, selection, &(struct run_visitor){gathered, prepare, take});
    if (status)
        return status;
    if (!selection->range)
        run_align(run, &gathered->digests);
    finish(gathered);
    return 0;
}

struct table *gathered_table(const struct gathered *gathered, const char *name)
{
    array_each (combined, &gathered->tables)
        if (text_equal(combined->kind->name, name))
            return &combined->table;
    return NULL;
}

void gathered_free(struct gathered *gathered)
{
    array_each (combined, &gathered->tables)
        combined_free(combined);
    array_each (why, &gathered->why_empty)
        free(*why);
    array_each (note, &gathered->notes) {
        free(note->ending);
        free(note->gaps);
    }
    array_free(&gathered->tables);
    array_free(&gathered->why_empty);
    array_free(&gathered->notes);
    digests_free(&gathered->digests);
    free(gathered->command);
}
