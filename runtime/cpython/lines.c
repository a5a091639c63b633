/* The three formats in which a code object maps instructions to lines. An instruction that has no line is
 * given the one before it. */
#include "runtime/cpython/frames.h"

enum {
    MAX_TABLE = 4 << 20,
    NO_LINE = -128,
    ENTRY_START = 0x80,
    FORM_NEXT_LINES = 10, /* and the two after it: 0, 1 or 2 lines further */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
};

struct table {
    struct cpython_memory *memory;
    uint64_t address, left;
    size_t next, size;
    unsigned char piece[128];
};

/* -1 at the end. */
static int next_byte(struct table *table)
{
    if (table->next == table->size) {
        size_t size = table->left < sizeof table->piece ? table->left : sizeof table->piece;
        if (!size || !table->memory->read(table->memory, table->address, table->piece, size))
            return -1;
        table->address += size;
        table->left -= size;
        table->next = 0;
        table->size = size;
    }
    return table->piece[table->next++];
}

/* Up to 3.9: pairs of the distance to the next line's first instruction, and the step to that line. */
static int64_t decode_starts(struct table *table, int64_t position)
{
    int64_t lines = 0, start = 0;
    for (int distance; (distance = next_byte(table)) >= 0 && (start += distance) <= position;)
        lines += (int8_t)next_byte(table);
    return lines;
}

/* 3.10: pairs of the length of a run of instructions, and the step to its line. */
static int64_t decode_runs(struct table *table, int64_t position)
{
    int64_t lines = 0, end = 0;
    for (int length; end <= position && (length = next_byte(table)) >= 0; end += length) {
        int8_t step = (int8_t)next_byte(table);
        lines += step == NO_LINE ? 0 : step;
    }
    return lines;
}

static int64_t signed_varint(struct table *table)
{
    int64_t value = 0;
    for (int shift = 0, byte = 0x40; byte & 0x40 && shift < 36; shift += 6) {
        if ((byte = next_byte(table)) < 0)
            return 0;
        value |= (int64_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: entries whose first byte alone has its top bit set, and holds a form and a length. */
static int64_t decode_locations(struct table *table, int64_t position)
{
    int64_t lines = 0, end = 0;
    for (int byte; end <= position && (byte = next_byte(table)) >= 0;) {
        if (!(byte & ENTRY_START))
            continue;
        int form = byte >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            lines += signed_varint(table);
        else if (form >= FORM_NEXT_LINES && form < FORM_NO_COLUMNS)
            lines += form - FORM_NEXT_LINES;
        end += 2 * ((byte & 7) + 1);
    }
    return lines;
}

int32_t cpython_line(const struct cpython *python, struct cpython_memory *memory,
                     const struct cpython_frame *frame)
{
    struct table table = {.memory = memory,
                          .address = frame->line_table + python->at.bytes_data,
                          .left = cpython_word(memory, frame->line_table + python->at.bytes_length)};
    if (table.left > MAX_TABLE)
        table.left = MAX_TABLE;
    int64_t line = frame->first_line;
    if (python->minor <= 9)
        line += decode_starts(&table, frame->position);
    else if (python->minor == 10)
        line += decode_runs(&table, frame->position);
    else
        line += decode_locations(&table, frame->position);
    return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}
