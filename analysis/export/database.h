/* Fills a new SQLite database quickly. Rows are inserted many to a statement, and the first failure is kept
 * until the database is closed. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct value {
    enum {
        VALUE_NULL,
        VALUE_INTEGER,
        VALUE_REAL,
        VALUE_TEXT
    } type;
    union {
        int64_t integer;
        double real;
        const char *text; /* must last until database_flush */
    };
};

// clang-format off
#define NONE {.type = VALUE_NULL}
#define INT(number) {.type = VALUE_INTEGER, .integer = (number)}
#define INT_IF(condition, number) {.type = (condition) ? VALUE_INTEGER : VALUE_NULL, .integer = (number)}
#define REAL(number) {.type = VALUE_REAL, .real = (number)}
#define TEXT(string) {.type = VALUE_TEXT, .text = (string)}
// clang-format on

struct database;
struct database_table;

/* `path` is an empty file. */
struct database *database_open(const char *path, struct error *error);
/* `columns` is the inside of CREATE TABLE's brackets. Asking for a name again gives the same table. */
struct database_table *database_table(struct database *database, const char *name, const char *columns);
void database_insert(struct database_table *table, const struct value *values, size_t count);
void database_flush(struct database *database);
/* Frees it, whether or not all went well. */
int database_close(struct database *database, struct error *error);

#define DATABASE_ROW(table, ...)                                  \
    ({                                                            \
        const struct value row_[] = {__VA_ARGS__};                \
        database_insert(table, row_, sizeof row_ / sizeof *row_); \
    })
