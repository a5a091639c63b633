/* A result as rows and typed columns, which is computed once and printed as text, CSV or JSON. */
#pragma once

#include "analysis/filters.h"

enum column_type {
    COLUMN_TEXT,
    COLUMN_NAME, /* text that a terminal may shorten */
    COLUMN_ID,   /* an integer that is a label, such as a pid */
    COLUMN_COUNT,
    COLUMN_TIME, /* nanoseconds */
    COLUMN_BYTES,
    COLUMN_SHARE, /* a real number from 0 to 1 */
    COLUMN_REAL,
    COLUMN_FLAG,
    COLUMN_JSON, /* text that holds JSON */
};

static inline bool column_holds_text(enum column_type type)
{
    return type == COLUMN_TEXT || type == COLUMN_NAME || type == COLUMN_JSON;
}

struct column {
    const char *field;   /* in JSON and CSV; an interface, never renamed or removed */
    const char *heading; /* in text; NULL leaves the column out there */
    enum column_type type;
};

struct cell {
    bool is_null;
    union {
        char *text; /* owned by the table */
        int64_t integer;
        double real;
    };
};

struct table {
    const struct column *columns; /* ends with a column that has no field */
    ARRAY(struct cell) cells;     /* row after row */
    bool estimated;               /* the view that table_build filled it from is */
};

/* Each of these appends the next cell. */
void table_text(struct table *table, const char *text);
void table_integer(struct table *table, int64_t value);
void table_real(struct table *table, double value);
void table_null(struct table *table);
void table_integer_or_null(struct table *table, bool known, int64_t value);
void table_format(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The last column of a table of sums, and its cell (analysis/estimate.h). */
// clang-format off
#define ESTIMATED_COLUMN {"estimated", NULL, COLUMN_FLAG}
// clang-format on
void table_estimated(struct table *table);
/* Whether it has that column, and that is set. */
bool table_is_estimated(const struct table *table);
/* Appends a row of another table, which has at least the same fields. */
void table_copy_row(struct table *to, const struct table *from, size_t row);

size_t table_width(const struct table *table);
size_t table_height(const struct table *table);
const struct cell *table_cell(const struct table *table, size_t row, const char *field);
/* Largest first by an integer column; ties go by the cells from the left. */
void table_sort(struct table *table, const char *field);
void table_free(struct table *table);

/* A table that `cprof stats --report` offers. */
struct table_kind {
    const char *name, *title;
    const struct column *columns;
    void (*fill)(struct table *table, const struct view *view);
    /* Why it has no rows, in new memory. NULL where no rows need no explanation. */
    char *(*explain_empty)(const struct view *view);
    /* It needs no more of the events than analysis/tally.h gives. Others see only the events that are held.
     */
    bool sums;
};

/* Ends with NULL. */
extern const struct table_kind *const table_kinds[];

const struct table_kind *table_kind_find(const char *name);
struct table table_build(const struct table_kind *kind, const struct view *view);
