/* What the commands that take several reports as one run share. Those that return an int print their own
 * errors, and return an exit status. */
#pragma once

#include "analysis/ranks/digest.h"
#include "cli/selection.h"

int run_open_operands(struct run *run, char **operands, const char *command);

struct run_visitor {
    void *context;
    /* May run beside either call for another report. May be NULL. */
    void *(*prepare)(void *context, const struct view *view);
    /* Runs alone, and in the order of the reports. */
    void (*take)(void *context, const struct view *view, size_t part, void *prepared);
};

/* Opens a view of each report, whose times count from that report's own start. Two are in memory at once. */
int run_visit(const struct run *run, const struct selection *selection, const struct run_visitor *visitor);

/* Corrects the clocks. That takes a pass over the reports, but only when they are from several machines. */
int run_line_up(struct run *run);
/* Says on stderr how well several machines' clocks agree; nothing for one machine. */
void run_tell_clocks(const struct run *run);

/* Refuses an output path that is one of the run's own reports, which no --force should destroy. */
int run_protect(const struct run *run, const char *output);
/* The name of a report or a folder without its path and ending, in new memory. */
char *run_stem(const char *operand);
