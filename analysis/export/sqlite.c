/* The SQLite export, and its tables that describe the run. */
#include "analysis/export/sqlite.h"

#include "analysis/export/format.h"
#include "analysis/table.h"
#include "analysis/words.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

int64_t sqlite_text_id(struct sqlite_file *file, const char *text)
{
    return intern_text(&file->strings, text);
}

static const char *lasting(struct sqlite_file *file, const char *text)
{
    return intern_get(&file->strings, intern_text(&file->strings, text)).bytes;
}

static void write_processes(struct sqlite_writer *writer)
{
    struct source *source = writer->source;
    struct database_table *processes =
        database_table(writer->database, "PROCESSES",
                       "globalPid INTEGER, pid INTEGER, name TEXT, host TEXT, rank INTEGER, report TEXT");
    array_each (row, &source->trace->processes) {
        struct rank rank = source->ranks[row->id];
        if (row->id && source->included[row->id])
            DATABASE_ROW(processes, INT(sqlite_global_pid(writer, row->id)), INT(row->pid),
                         TEXT(source_text(source, row->command)), TEXT(source->part->host),
                         INT_IF(rank.launcher, rank.number), TEXT(source->part->path));
    }
    struct database_table *threads = database_table(writer->database, "ThreadNames",
                                                    "nameId INTEGER, priority INTEGER, globalTid INTEGER");
    array_each (row, &source->trace->threads)
        if (row->id && source->included[row->process])
            DATABASE_ROW(threads, INT(sqlite_string_id(writer, row->name)), NONE,
                         INT(sqlite_global_tid(writer, row->id)));
}

static void write_gpus(struct sqlite_writer *writer)
{
    struct source *source = writer->source;
    struct database_table *gpus =
        database_table(writer->database, "TARGET_INFO_GPU",
                       "id INTEGER, name TEXT, uuid TEXT, smCount INTEGER, totalMemory INTEGER, "
                       "computeMajor INTEGER, computeMinor INTEGER, host TEXT");
    array_each (row, &source->trace->devices) {
        auto_free char *key =
            text_format("%s %u %s", source->part->host, row->device, source_text(source, row->uuid));
        size_t known = intern_limit(&writer->file->gpus);
        if (source->included[row->process] && intern_text(&writer->file->gpus, key) >= known)
            DATABASE_ROW(gpus, INT(row->device), TEXT(source_text(source, row->name)),
                         TEXT(source_text(source, row->uuid)), INT(row->multiprocessors),
                         INT(row->memory_bytes), INT(row->compute_major), INT(row->compute_minor),
                         TEXT(source->part->host));
    }
}

struct series_writer {
    struct sqlite_writer *writer;
    struct database_table *names, *values;
    int64_t first;
};

static void write_reading(void *context, const struct reading *reading)
{
    struct series_writer *series = context;
    struct sqlite_writer *writer = series->writer;
    int64_t id = series->first + reading->series;
    if (reading->is_first) {
        DATABASE_ROW(series->names, INT(id), TEXT(lasting(writer->file, reading->name)),
                     INT_IF(reading->process, sqlite_global_pid(writer, reading->process)),
                     TEXT(writer->source->part->path));
        writer->file->series++;
    }
    DATABASE_ROW(series->values, INT(reading->time), INT(id), REAL(reading->value));
    writer->events++;
}

static void write_series(struct sqlite_writer *writer)
{
    struct series_writer series = {
        writer,
        database_table(writer->database, "CPROF_SERIES",
                       "id INTEGER PRIMARY KEY, name TEXT, globalPid INTEGER, report TEXT"),
        database_table(writer->database, "CPROF_READINGS", "timestamp INTEGER, seriesId INTEGER, value REAL"),
        writer->file->series,
    };
    source_readings(writer->source, write_reading, &series);
}

static struct value value_of(struct sqlite_file *file, enum column_type type, const struct cell *cell)
{
    if (cell->is_null)
        return (struct value)NONE;
    if (type == COLUMN_SHARE || type == COLUMN_REAL)
        return (struct value)REAL(cell->real);
    if (type != COLUMN_TEXT && type != COLUMN_NAME && type != COLUMN_JSON)
        return (struct value)INT(cell->integer);
    auto_free char *text = text_valid_utf8(cell->text);
    return (struct value)TEXT(lasting(file, text));
}

/* Copies a table of `cprof stats`, with the report's path as one more column. */
static void write_stats(struct sqlite_writer *writer, const char *name, const char *kind)
{
    struct table rows = table_build(table_kind_find(kind), writer->source->view);
    size_t width = table_width(&rows);
    buffer columns = {0};
    for (size_t i = 0; i < width; i++)
        buffer_format(&columns, "\"%s\", ", rows.columns[i].field);
    buffer_format(&columns, "report");
    struct database_table *table = database_table(writer->database, name, columns.items);
    auto_free struct value *values = xcalloc(width + 1, sizeof *values);
    values[width] = (struct value)TEXT(writer->source->part->path);
    for (size_t at = 0; at < rows.cells.count; at += width) {
        for (size_t i = 0; i < width; i++)
            values[i] = value_of(writer->file, rows.columns[i].type, &rows.cells.items[at + i]);
        database_insert(table, values, width + 1);
    }
    array_free(&columns);
    table_free(&rows);
}

static int begin(struct export_file *file, struct error *error)
{
    if (!file->output->temporary || file->output->gzip)
        return error_set(error,
                         "SQLite can write only a plain file, not a pipe, a device or .gz; name one with -o");
    struct database *database = database_open(file->output->temporary, error);
    if (!database)
        return error_wrap(error, "cannot write %s", file->output->path);
    struct sqlite_file *sqlite = file->state = xcalloc(1, sizeof *sqlite);
    sqlite->database = database;
    sqlite_write_enums(database);
    return 0;
}

static int add(struct export_file *file, struct source *source, struct error *error __attribute__((unused)))
{
    auto_free uint32_t *string_ids = xcalloc(intern_limit(&source->trace->strings), sizeof *string_ids);
    struct sqlite_file *sqlite = file->state;
    struct sqlite_writer writer = {sqlite, sqlite->database, source, string_ids, 0};
    sqlite_write_events(&writer);
    write_series(&writer);
    write_processes(&writer);
    write_gpus(&writer);
    write_stats(&writer, "CPROF_DECISIONS", "decisions");
    write_stats(&writer, "CPROF_FILTERS", "filters");
    write_stats(&writer, "CPROF_LOSSES", "losses");
    database_flush(sqlite->database);
    file->events += writer.events;
    if (source->trace->duration > sqlite->end)
        sqlite->end = source->trace->duration;
    return 0;
}

static int end(struct export_file *file, struct error *error)
{
    auto_free struct sqlite_file *sqlite = file->state;
    struct database *database = sqlite->database;
    struct database_table *strings =
        database_table(database, "StringIds", "id INTEGER PRIMARY KEY, value TEXT");
    for (size_t id = 0; id < intern_limit(&sqlite->strings); id++)
        DATABASE_ROW(strings, INT(id), TEXT(intern_get(&sqlite->strings, id).bytes));

    char utc[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){file->run->start_unix / SECOND}, &parts))
        strftime(utc, sizeof utc, "%FT%T", &parts);
    DATABASE_ROW(
        database_table(database, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs INTEGER, utcTime TEXT"),
        INT(file->run->start_unix), TEXT(utc));
    DATABASE_ROW(
        database_table(database, "ANALYSIS_DETAILS", "duration INTEGER, startTime INTEGER, stopTime INTEGER"),
        INT(sqlite->end), INT(0), INT(sqlite->end));
    int result = database_close(database, error);
    intern_free(&sqlite->strings);
    intern_free(&sqlite->gpus);
    return result < 0 ? error_wrap(error, "cannot write %s", file->output->path) : 0;
}

const struct export_format sqlite_format = {
    "sqlite", "sqlite", "tables of kernels, calls, ranges and samples for SQL", NULL, begin, add, end,
};
