#include "analysis/export/database.h"

#include "base/memory.h"
#include "base/text.h"

#include <sqlite3.h>

enum {
    ROWS_AT_ONCE = 32,
};

struct database_table {
    struct database *database;
    char *name;
    size_t width;
    sqlite3_stmt *insert_one, *insert_many;
    ARRAY(struct value) waiting;
};

struct database {
    sqlite3 *connection;
    ARRAY(struct database_table *) tables;
    struct error failure; /* empty until something fails */
};

/* SQLite names dlopen for its extensions, which are never turned on. A static program has no use for one. */
void *__wrap_dlopen(const char *path, int flags);
void *__wrap_dlopen(const char *path __attribute__((unused)), int flags __attribute__((unused)))
{
    return NULL;
}

static void check(struct database *database, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || *database->failure.text)
        return;
    int number = sqlite3_system_errno(database->connection);
    bool is_io = status == SQLITE_IOERR && number;
    error_set(&database->failure, "%s%s", is_io ? strerror(number) : sqlite3_errmsg(database->connection),
              status == SQLITE_IOERR || status == SQLITE_FULL
                  ? "; choose a place with more room with -o, or less time with --range"
                  : "");
}

static void execute(struct database *database, const char *sql)
{
    check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

struct database *database_open(const char *path, struct error *error)
{
    struct database *database = xcalloc(1, sizeof *database);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    /* Nobody else knows of the file yet, so it needs no journal, and no locks, which NFS may refuse. */
    auto_free char *plain_path = text_format("%s%s", *path == '/' ? "" : "./", path);
    check(database, sqlite3_open_v2(plain_path, &database->connection,
                                    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none"));
    execute(database, "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    if (!*database->failure.text)
        return database;
    database_close(database, error);
    return NULL;
}

struct database_table *database_table(struct database *database, const char *name, const char *columns)
{
    array_each (known, &database->tables)
        if (text_equal((*known)->name, name))
            return *known;
    auto_free char *sql = text_format("CREATE TABLE %s (%s)", name, columns);
    execute(database, sql);
    struct database_table *table = *array_push(&database->tables) = xcalloc(1, sizeof *table);
    table->database = database;
    table->name = xstrdup(name);
    return table;
}

/* OR FAIL spares SQLite from preparing to undo half a statement. */
static void prepare(struct database_table *table, size_t rows, sqlite3_stmt **statement)
{
    buffer text = {0};
    buffer_format(&text, "INSERT OR FAIL INTO %s VALUES ", table->name);
    for (size_t i = 0; i < rows * table->width; i++)
        buffer_format(&text, "%s?", !i ? "(" : i % table->width ? "," : "),(");
    buffer_append(&text, ")", 1);
    auto_free char *sql = buffer_take(&text);
    check(table->database, sqlite3_prepare_v2(table->database->connection, sql, -1, statement, NULL));
}

static void insert(struct database_table *table, const struct value *values, size_t rows,
                   sqlite3_stmt **statement)
{
    if (!*statement)
        prepare(table, rows, statement);
    if (*table->database->failure.text)
        return;
    for (size_t i = 0; i < rows * table->width; i++) {
        if (values[i].type == VALUE_INTEGER)
            sqlite3_bind_int64(*statement, i + 1, values[i].integer);
        else if (values[i].type == VALUE_REAL)
            sqlite3_bind_double(*statement, i + 1, values[i].real);
        else if (values[i].type == VALUE_TEXT)
            sqlite3_bind_text(*statement, i + 1, values[i].text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_null(*statement, i + 1);
    }
    check(table->database, sqlite3_step(*statement));
    sqlite3_reset(*statement);
}

void database_insert(struct database_table *table, const struct value *values, size_t count)
{
    table->width = count;
    array_reserve(&table->waiting, ROWS_AT_ONCE * count);
    memcpy(table->waiting.items + table->waiting.count, values, count * sizeof *values);
    table->waiting.count += count;
    if (table->waiting.count == ROWS_AT_ONCE * count) {
        insert(table, table->waiting.items, ROWS_AT_ONCE, &table->insert_many);
        table->waiting.count = 0;
    }
}

void database_flush(struct database *database)
{
    array_each (entry, &database->tables) {
        struct database_table *table = *entry;
        for (size_t at = 0; at < table->waiting.count; at += table->width)
            insert(table, table->waiting.items + at, 1, &table->insert_one);
        table->waiting.count = 0;
    }
}

int database_close(struct database *database, struct error *error)
{
    database_flush(database);
    execute(database, "COMMIT");
    array_each (entry, &database->tables) {
        sqlite3_finalize((*entry)->insert_one);
        sqlite3_finalize((*entry)->insert_many);
        array_free(&(*entry)->waiting);
        free((*entry)->name);
        free(*entry);
    }
    array_free(&database->tables);
    check(database, sqlite3_close(database->connection));
    int result = *database->failure.text ? error_set(error, "%s", database->failure.text) : 0;
    free(database);
    return result;
}
