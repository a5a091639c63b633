/* The --filter and --range options, which every command that reads reports shares. */
#pragma once

#include "analysis/filters.h"
#include "cli/command.h"

struct selection {
    word_list filters;
    const char *range;
    int64_t shift; /* when the report starts, on the clock of the range */
    bool is_quiet; /* gives no warnings, as for the later reports of a run */
};

/* Two rows of an option table, for a `struct selection` that is `member` of the settings `type`. */
// clang-format off
#define SELECTION_OPTIONS(type, member) \
    {"filter", 0, OPTION_LIST, offsetof(type, member.filters), "ID=on|off", "turn a filter on or off"}, \
    {"range", 0, OPTION_TEXT, offsetof(type, member.range), "A:B", \
     "only this part of the run, such as 2:3.5 (seconds), 250ms:1s or 10m:"}
// clang-format on

/* These print their own errors, and return an exit status: 0, or that of a failure or of wrong usage. */

/* For the --format of a table: text, csv, json or NULL. */
int selection_check_format(const char *format);
/* Sets an open view's filters and range. */
int selection_apply(const struct selection *selection, struct view *view);
/* Loads a report within the memory budget (analysis/fold.h) and opens the selected view of it. */
int selection_open(const struct selection *selection, const char *path, struct view *view);
/* The same, but every event in the range is held, whatever that takes. `shift` is added to all times. */
int selection_open_whole(const struct selection *selection, const char *path, int64_t shift,
                         struct view *view);
/* For the commands that hold every event: those past the memory budget go to disk (analysis/spill.h). */
void selection_allow_spilling(void);
/* Closes a view that one of these opened, and frees its trace. */
void selection_close(struct view *view);
