/* The summary of a run of several reports. */
#include "analysis/print.h"
#include "analysis/words.h"
#include "base/memory.h"
#include "cli/gather.h"
#include "cli/summary.h"
#include "cli/summary/parts.h"

enum {
    MOST_ENDINGS = 3,
    MOST_GAPS = 2,
};

static void print_overview(const struct summary *summary, const struct gathered *gathered)
{
    const struct run *run = gathered->run;
    struct intern machines = {0};
    int64_t end = 0, first_end = INT64_MAX, last_start = 0;
    size_t failures = 0;
    for (size_t i = 0; i < run->parts.count; i++) {
        auto_free char *machine = text_format("+%s", run->parts.items[i].machine);
        intern_text(&machines, machine);
        end = later(end, run->parts.items[i].shift + gathered->notes.items[i].duration);
        first_end = earlier(first_end, run->parts.items[i].shift + gathered->notes.items[i].duration);
        last_start = later(last_start, run->parts.items[i].shift);
    }
    auto_free char *command = text_shorten(gathered->command, summary->width - 10);
    summary_line(summary, "Job", "%s", command);
    summary_line(summary, "Wall", "%s; %zu reports from %zu machine%s%s", say_time(end).text,
                 run->parts.count, machines.strings.count, machines.strings.count == 1 ? "" : "s",
                 last_start > first_end ? ", not all of which ran at the same time" : "");
    for (size_t i = 0; i < run->parts.count; i++)
        if (gathered->notes.items[i].ending && failures++ < MOST_ENDINGS)
            summary_line(summary, "", "the job of %s %s", run->parts.items[i].path,
                         gathered->notes.items[i].ending);
    if (failures > MOST_ENDINGS)
        summary_line(summary, "", "and %zu more ended badly: see --report processes",
                     failures - MOST_ENDINGS);
    auto_free char *clocks = run_describe_clocks(run);
    if (machines.strings.count > 1)
        summary_line(summary, "Clocks", "%s", clocks);
    if (gathered->is_partial)
        summary_line(summary, "Large",
                     "the sums cover all of it, but ranks, steps and findings only its first part; "
                     "--range picks another");
    intern_free(&machines);
}

static void print_steps(struct summary *summary, const struct gathered *gathered)
{
    const struct report_note *quickest = NULL, *slowest = NULL;
    array_each (note, &gathered->notes) {
        if (note->steps && (!quickest || note->median_step < quickest->median_step))
            quickest = note;
        if (note->steps && (!slowest || note->median_step > slowest->median_step))
            slowest = note;
    }
    if (!quickest || !slowest)
        return;
    summary->findings.steps.count = slowest->steps;
    struct words low = say_time(quickest->median_step), high = say_time(slowest->median_step);
    if (text_equal(low.text, high.text))
        summary_line(summary, "Steps", "%s, median %s", say_count((int64_t)slowest->steps).text, low.text);
    else
        summary_line(summary, "Steps", "%s, median from %s to %s, by report",
                     say_count((int64_t)slowest->steps).text, low.text, high.text);
}

static const char *text_at(const struct table *table, size_t row, const char *field)
{
    return table_cell(table, row, field)->text;
}

/* How many reports have a row's finding; 0 unless that row is the first, and so the costliest, of them. */
static size_t reports_with(const struct table *findings, size_t row)
{
    size_t reports = 0;
    for (size_t other = 0, height = table_height(findings); other < height; other++) {
        if (!text_equal(text_at(findings, other, "id"), text_at(findings, row, "id")))
            continue;
        if (other < row)
            return 0;
        reports++;
    }
    return reports;
}

/* Each finding once. A straggler explains much else, so it comes first. */
static void print_findings(const struct summary *summary, const struct table *findings)
{
    size_t number = 0;
    for (int stragglers = 1; stragglers >= 0; stragglers--) {
        for (size_t row = 0; row < table_height(findings); row++) {
            const char *id = text_at(findings, row, "id"), *report = text_at(findings, row, "report");
            size_t reports = text_equal(id, "straggler") == stragglers ? reports_with(findings, row) : 0;
            if (!reports)
                continue;
            if (!number++)
                fputs("\nWhat to try\n", summary->out);
            auto_free char *lead = text_format("  %zu. ", number);
            auto_free char *reach = stragglers ? xstrdup("")
                                    : reports == 1
                                        ? text_format(" in %s", report)
                                        : text_format(" in %zu reports, most in %s", reports, report);
            auto_free char *text =
                text_format("%s%s, up to %s: %s. Cure: %s.", id, reach,
                            say_share(table_cell(findings, row, "share")->real).text,
                            text_at(findings, row, "evidence"), text_at(findings, row, "advice"));
            print_wrapped(summary->out, lead, text, strlen(lead), summary->width);
        }
    }
}

/* Reports that lack the same things are told of together. */
static void print_gaps(const struct summary *summary, const struct gathered *gathered)
{
    struct intern texts = {0};
    struct map counts = {0};
    array_each (note, &gathered->notes)
        map_at(&counts, intern_text(&texts, note->gaps))->value++;
    size_t told = 0, untold = 0;
    for (size_t i = 0; i < gathered->notes.count; i++) {
        const char *text = gathered->notes.items[i].gaps;
        struct map_entry *alike = map_at(&counts, intern_text(&texts, text));
        if (!*text || !alike->value)
            continue;
        if (told++ >= MOST_GAPS) {
            untold += alike->value;
        } else {
            auto_free char *more = text_format(" and %zu more", (size_t)alike->value - 1);
            fputc('\n', summary->out);
            if (alike->value < gathered->notes.count)
                summary_line(summary, "In", "%s%s:", gathered->run->parts.items[i].path,
                             alike->value > 1 ? more : "");
            fputs(text + (*text == '\n'), summary->out);
        }
        alike->value = 0;
    }
    if (untold)
        summary_line(summary, "", "%zu more reports lack other things: see --report decisions,losses",
                     untold);
    intern_free(&texts);
    map_free(&counts);
}

static struct table hand_over(void *context, const char *name)
{
    struct table *table = gathered_table(context, name), taken = *table;
    *table = (struct table){.columns = taken.columns};
    return taken;
}

int summary_print_run(FILE *out, struct run *run, const struct selection *selection)
{
    static const char *const names[] = {"findings", "kernels", "ops", "ranges", "lines", "cpu"};
    const struct table_kind *kinds[LENGTH(names)];
    for (size_t i = 0; i < LENGTH(names); i++)
        kinds[i] = table_kind_find(names[i]);
    struct gathered gathered;
    int status = gather(&gathered, run, selection, kinds, LENGTH(kinds), true);
    if (!status) {
        struct summary summary = {
            .out = out, .width = summary_width(out), .table_of = hand_over, .tables = &gathered};
        print_overview(&summary, &gathered);
        print_steps(&summary, &gathered);
        summary_print_ranks(&summary, &gathered.digests, run);
        summary_print_rank_table(&summary, &gathered.digests, run);
        print_findings(&summary, gathered_table(&gathered, "findings"));
        fputs("\nSummed over the reports\n", out);
        summary_print_tops(&summary);
        print_gaps(&summary, &gathered);
    }
    gathered_free(&gathered);
    return status;
}
