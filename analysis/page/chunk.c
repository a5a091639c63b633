#include "analysis/page/chunk.h"

#include "base/memory.h"

enum {
    COLUMNS = 12,
    LONGEST_VARINT = 10,
    /* A merged item is drawn about a pixel wide, so finer times would only cost bytes. */
    UNITS_IN_RESOLUTION = 32,
};

static uint8_t *put(uint8_t *at, uint64_t value)
{
    for (; value > 127; value >>= 7)
        *at++ = value | 128;
    *at++ = value;
    return at;
}

static uint64_t zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint8_t *put_column(uint8_t *at, const uint32_t *column, size_t count)
{
    uint32_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= column[i];
    at = put(at, any != 0);
    for (size_t i = 0; any && i < count; i++)
        at = put(at, column[i]);
    return at;
}

/* Also works out `slack`, which is a share of the rounded duration. */
static uint8_t *put_times(uint8_t *at, const struct item *items, size_t count, int64_t merged_unit,
                          uint32_t *slack)
{
    int64_t durations[CHUNK_ITEMS], cursor = 0;
    for (size_t i = 0; i < count; i++) {
        const struct item *item = &items[i];
        int64_t gap = item->start - cursor, length = durations[i] = item->end - item->start;
        if (item->count) {
            gap /= merged_unit;
            cursor += gap * merged_unit;
            durations[i] = item->end > cursor + merged_unit ? (item->end - cursor) / merged_unit : 1;
            length = durations[i] * merged_unit;
        } else {
            cursor = item->start;
        }
        cursor += length;
        slack[i] = item->busy < length ? (uint32_t)(255.5 - 255.0 * (double)item->busy / (double)length) : 0;
        at = put(at, zigzag(gap));
    }
    for (size_t i = 0; i < count; i++)
        at = put(at, durations[i]);
    return at;
}

#define PUT_COLUMN(expression)                   \
    do {                                         \
        for (size_t i = 0; i < count; i++) {     \
            const struct item *item = &items[i]; \
            column[i] = (expression);            \
        }                                        \
        at = put_column(at, column, count);      \
    } while (0)

static uint32_t link_step(uint32_t link, uint32_t *last)
{
    if (!link)
        return 0;
    uint32_t step = zigzag((int64_t)link - *last) + 1;
    *last = link;
    return step;
}

void chunk_encode(buffer *out, const struct item *items, size_t count, int64_t resolution)
{
    auto_free uint32_t *column = xcalloc(2 * count, sizeof *column);
    uint32_t *slack = column + count, last_link = 0;
    int64_t merged_unit = resolution / UNITS_IN_RESOLUTION ?: 1;
    array_reserve(out, (count + 2) * COLUMNS * LONGEST_VARINT);
    uint8_t *at = put(put((uint8_t *)out->items, count), merged_unit);
    PUT_COLUMN((item->count != 0) | item->unfinished << 1 | item->marks << 2);
    at = put_times(at, items, count, merged_unit, slack);
    PUT_COLUMN(item->kind);
    PUT_COLUMN(item->name);
    PUT_COLUMN(item->kind == ITEM_VALUE ? 0 : item->detail);
    PUT_COLUMN(item->kind == ITEM_VALUE ? 0 : item->range);
    PUT_COLUMN(link_step(item->link, &last_link));
    PUT_COLUMN(item->count);
    at = put_column(at, slack, count);
    PUT_COLUMN(item->kind == ITEM_VALUE ? float_bits(item->value) : 0);
    PUT_COLUMN(item->kind == ITEM_VALUE && item->count ? float_bits(item->peak) : 0);
    out->count = (char *)at - out->items;
}
