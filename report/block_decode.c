#include "base/memory.h"
#include "report/block.h"

#include <zstd.h>

enum {
    MAX_SKIPPED_TEXT = 16 << 10,
    STRING_OVERHEAD = 128, /* what a reader spends on a name, besides its bytes */
};

/* Reading past the end yields zeros and sets `*overrun`, so that checks can wait for the end of a table. */
struct cursor {
    const char *at, *end;
    bool *overrun;
};

static uint64_t take_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        unsigned char byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    *cursor->overrun = true;
    return 0;
}

static uint64_t take_signed(struct cursor *cursor)
{
    uint64_t value = take_varint(cursor);
    return value >> 1 ^ -(value & 1);
}

static struct cursor take_bytes(struct cursor *cursor)
{
    uint64_t length = take_varint(cursor);
    if (length > (uint64_t)(cursor->end - cursor->at)) {
        *cursor->overrun = true;
        length = 0;
    }
    cursor->at += length;
    return (struct cursor){cursor->at - length, cursor->at, cursor->overrun};
}

static char *take_text(struct cursor *cursor)
{
    struct cursor text = take_bytes(cursor);
    size_t length = text.end - text.at;
    return xstrndup(text.at, length < REPORT_MAX_TEXT ? length : REPORT_MAX_TEXT);
}

static const struct report_schema strings_schema = {
    BLOCK_STRINGS,
    sizeof(struct block_string),
    (const struct report_column[]){
        {"id", offsetof(struct block_string, id), sizeof(string_id), CODING_DELTA, MEANS_NUMBER},
        {"text", offsetof(struct block_string, text), sizeof(char *), CODING_TEXT, MEANS_NUMBER},
        {0},
    },
};

/* False when this release knows no such column, or not in that coding. */
static bool take_column(const struct report_schema *schema, const char *name, uint64_t coding,
                        struct cursor values, char *rows, size_t count)
{
    const struct report_column *column = schema->columns;
    while (column->name && !text_equal(column->name, name))
        column++;
    if (!column->name || coding > CODING_TEXT || (coding == CODING_TEXT) != (column->coding == CODING_TEXT))
        return false;
    uint64_t value = 0;
    for (char *row = rows; row < rows + count * schema->row_size; row += schema->row_size) {
        if (coding == CODING_TEXT) {
            char **text = (char **)(row + column->offset);
            free(*text);
            *text = take_text(&values);
        } else {
            value = take_signed(&values) + (coding == CODING_DELTA ? value : 0);
            column_set(column, row, (int64_t)value);
        }
    }
    return true;
}

/* Makes zeroed rows for a table. Returns its schema, or NULL for an unknown table. */
static const struct report_schema *add_rows(struct block *block, const char *name, size_t count, char **rows)
{
    if (text_equal(name, BLOCK_STRINGS) && !block->strings.count) {
        array_reserve(&block->strings, count);
        block->strings.count = count;
        *rows = memset(block->strings.items, 0, count * strings_schema.row_size);
        return &strings_schema;
    }
    for (int table = 0; table < TABLE_COUNT; table++) {
        buffer *bytes = &block->rows[table];
        if (text_equal(name, report_schemas[table].name) && !bytes->count) {
            bytes->count = count * report_schemas[table].row_size;
            array_reserve(bytes, bytes->count);
            *rows = memset(bytes->items, 0, bytes->count);
            return &report_schemas[table];
        }
    }
    return NULL;
}

static size_t row_cost(const char *name)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        if (text_equal(name, report_schemas[table].name))
            return report_schemas[table].row_size;
    return text_equal(name, BLOCK_STRINGS) ? STRING_OVERHEAD : 0;
}

static void take_table(struct cursor *cursor, struct block *block, size_t *row_bytes, buffer *skipped)
{
    auto_free char *table = take_text(cursor);
    uint64_t count = take_varint(cursor), columns = take_varint(cursor);
    if (count > REPORT_MAX_ROWS || count > (uint64_t)(cursor->end - cursor->at) ||
        columns > REPORT_MAX_COLUMNS ||
        (*row_bytes += count * row_cost(table) + STRING_OVERHEAD * (1 + columns)) > REPORT_MAX_BLOCK) {
        *cursor->overrun = true;
        return;
    }
    char *rows = NULL;
    const struct report_schema *schema = add_rows(block, table, count, &rows);
    if (!schema && skipped->count < MAX_SKIPPED_TEXT)
        buffer_format(skipped, "the table '%.80s'\n", table);
    for (; columns && !*cursor->overrun; columns--) {
        auto_free char *name = take_text(cursor);
        uint64_t coding = take_varint(cursor);
        struct cursor values = take_bytes(cursor);
        if (schema && !take_column(schema, name, coding, values, rows, count) &&
            skipped->count < MAX_SKIPPED_TEXT)
            buffer_format(skipped, "the column '%s.%.80s'\n", table, name);
    }
}

int block_decode(const void *bytes, size_t length, struct block *block, buffer *skipped, struct error *error)
{
    struct block_header header;
    if (length < sizeof header || memcmp(bytes, BLOCK_MAGIC, sizeof header.magic) != 0)
        return error_set(error, "its header is wrong");
    memcpy(&header, bytes, sizeof header);
    if (header.checksum != block_checksum(bytes, length))
        return error_set(error, "its checksum is wrong");
    if (header.size > REPORT_MAX_BLOCK)
        return error_set(error, "it unpacks to more than %d MiB", REPORT_MAX_BLOCK >> 20);

    block->unpacked = header.size;
    auto_free char *plain = xrealloc(NULL, header.size);
    if (ZSTD_decompress(plain, header.size, (const char *)bytes + sizeof header, length - sizeof header) !=
        header.size)
        return error_set(error, "it does not unpack");

    bool overrun = false;
    size_t row_bytes = 0;
    struct cursor cursor = {plain, plain + header.size, &overrun};
    while (cursor.at < cursor.end && !overrun)
        take_table(&cursor, block, &row_bytes, skipped);
    block->unpacked += row_bytes;
    return overrun ? error_set(error, "its columns are malformed, or beyond the format's limits") : 0;
}
