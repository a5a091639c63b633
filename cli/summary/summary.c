#include "cli/summary.h"

#include "analysis/print.h"
#include "analysis/words.h"
#include "base/memory.h"
#include "cli/summary/parts.h"

#include <stdarg.h>

enum {
    LABEL_WIDTH = 9,
    WIDEST = 120, /* longer lines are hard to read */
    MOST_FINDINGS = 4,
};

void summary_line(const struct summary *summary, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *text = text_vformat(format, arguments);
    va_end(arguments);
    auto_free char *lead = text_format("%-*s ", LABEL_WIDTH - 1, label);
    auto_free char *cut = text_shorten(text, 8 * WIDEST);
    print_wrapped(summary->out, lead, cut, LABEL_WIDTH, summary->width);
}

void summary_print_findings(const struct summary *summary)
{
    const struct findings *findings = &summary->findings;
    if (!findings->found.count)
        return;
    fputs("\nWhat to try\n", summary->out);
    buffer others = {0};
    array_each (finding, &findings->found) {
        size_t number = finding - findings->found.items + 1;
        if (number > MOST_FINDINGS) {
            buffer_format(&others, "%s%s", others.count ? ", " : "", finding->id);
            continue;
        }
        auto_free char *lead = text_format("  %zu. ", number);
        auto_free char *where = text_shorten(finding->where, WIDEST / 2);
        auto_free char *text =
            text_format("%s, up to %s%s%s: %s. Cure: %s.", finding->id,
                        say_share(share_of(finding->cost, view_span(&findings->view))).text,
                        *where ? ", at " : "", where, finding->evidence, finding->advice);
        print_wrapped(summary->out, lead, text, strlen(lead), summary->width);
    }
    if (others.count)
        fprintf(summary->out, "  also %s: see --report findings\n", others.items);
    array_free(&others);
}

size_t summary_width(FILE *out)
{
    return earlier((int64_t)terminal_width(out), WIDEST);
}

char *summary_gaps_text(const struct view *view)
{
    char *text = NULL;
    size_t length;
    struct summary summary = {
        .out = open_memstream(&text, &length), .width = summary_width(stdout), .view = view};
    if (!summary.out)
        return xstrdup("");
    summary_print_gaps(&summary);
    fclose(summary.out);
    return text;
}

void summary_print(FILE *out, const struct view *view)
{
    struct summary summary = {.out = out, .width = summary_width(out), .view = view};
    findings_find(&summary.findings, view);
    summary_print_overview(&summary);
    struct rank_digests digests = {0};
    digests_add(&digests, view, 0, false);
    ranks_compare(&digests);
    summary_print_ranks(&summary, &digests, NULL);
    summary_print_rank_table(&summary, &digests, NULL);
    digests_free(&digests);
    summary_print_findings(&summary);
    summary_print_tops(&summary);
    summary_print_kernel_counters(&summary);
    summary_print_gaps(&summary);
    findings_free(&summary.findings);
}
