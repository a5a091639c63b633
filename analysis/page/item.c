#include "analysis/page/item.h"

enum {
    SHRINKAGE = 5,
    WIDEST_BITS = 56,
    MOST_OPEN = 64, /* one for each combination of filters */
};

struct item *items_last(const item_list *items)
{
    return items->count ? array_last(items) : NULL;
}

static int bit_length(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

/* Neighbours merge once both are shorter than 2^bits and start in the same bucket of that width. */
static int choose_bits(const item_list *items, int least)
{
    size_t merging_at[65] = {0}, left = items->count;
    for (const struct item *item = items->items + 1; item < items->items + items->count; item++)
        merging_at[bit_length((item->start ^ item[-1].start) | (item->end - item->start) |
                              (item[-1].end - item[-1].start))]++;
    int bits = 0;
    for (left -= merging_at[0]; bits < WIDEST_BITS && (bits < least || left > items->count / SHRINKAGE);)
        left -= merging_at[++bits];
    return bits;
}

/* An item of the bucket at hand that later ones with the same marks are merged into. */
struct open_item {
    size_t index;
    int64_t strongest; /* the busy time of the item that it is named after */
};

static void absorb(struct item *into, struct open_item *open, const struct item *item)
{
    if (into->kind == ITEM_VALUE) {
        double weight = (double)item->busy / (double)(into->busy + item->busy ?: 1);
        into->value += (float)((item->value - into->value) * weight);
        into->peak = item->peak > into->peak ? item->peak : into->peak;
    } else {
        into->detail = into->range = 0;
    }
    if (item->busy > open->strongest) {
        open->strongest = item->busy;
        into->name = item->name;
        into->kind = item->kind;
    }
    into->end = item->end > into->end ? item->end : into->end;
    into->busy += item->busy;
    into->count = (into->count ?: 1) + (item->count ?: 1);
    into->link = 0;
    into->unfinished = false;
}

item_list items_coarsen(const item_list *items, int64_t *resolution)
{
    int bits = choose_bits(items, bit_length(*resolution));
    *resolution = INT64_C(1) << bits;
    item_list merged = {0};
    struct open_item open[MOST_OPEN];
    size_t open_count = 0;
    int64_t bucket = 0;
    array_each (item, items) {
        if (item->end - item->start >= *resolution) {
            *array_push(&merged) = *item;
            continue;
        }
        if (item->start >> bits != bucket || open_count == MOST_OPEN)
            open_count = 0;
        bucket = item->start >> bits;
        size_t i = 0;
        while (i < open_count && merged.items[open[i].index].marks != item->marks)
            i++;
        if (i < open_count) {
            absorb(&merged.items[open[i].index], &open[i], item);
        } else {
            open[open_count++] = (struct open_item){merged.count, item->busy};
            *array_push(&merged) = *item;
        }
    }
    return merged;
}
