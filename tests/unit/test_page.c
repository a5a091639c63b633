#include "analysis/page/item.h"
#include "tests/unit/unit.h"

/* Bursts and lulls, with times over several orders of magnitude and two kinds of mark. */
static item_list random_lane(uint64_t *seed)
{
    item_list items = {0};
    int64_t time = -1000;
    for (size_t count = 300 + next_random(seed) % 5000; count; count--) {
        time += (int64_t)(next_random(seed) % (UINT64_C(2) << next_random(seed) % 24));
        int64_t length = (int64_t)(next_random(seed) % (UINT64_C(1) << next_random(seed) % 20));
        *array_push(&items) = (struct item){time, time + length, length, .marks = next_random(seed) % 9 == 0};
        time += length;
    }
    return items;
}

struct sums {
    int64_t busy[2], count[2];
};

static struct sums sums_of(const item_list *items)
{
    struct sums sums = {0};
    array_each (item, items) {
        sums.busy[item->marks] += item->busy;
        sums.count[item->marks] += item->count ?: 1;
    }
    return sums;
}

TEST(coarser_levels_keep_busy_time_and_counts_under_each_filter)
{
    for (uint64_t round = 0, seed = 1; round < 50; round++) {
        item_list items = random_lane(&seed);
        struct sums expected = sums_of(&items);
        for (int64_t resolution = 0; items.count > 50;) {
            int64_t before = resolution;
            item_list coarser = items_coarsen(&items, &resolution);
            struct sums found = sums_of(&coarser);
            assert_memory_equal(&found, &expected, sizeof found);
            assert_true(resolution > before && coarser.count <= items.count / 2);
            array_each (item, &coarser) {
                assert_true(item == coarser.items || item[-1].start <= item->start);
                assert_true(!item->count || item->end - item->start < 2 * resolution);
            }
            array_free(&items);
            items = coarser;
        }
        array_free(&items);
    }
}

TEST(merged_values_have_the_mean_over_time_and_the_peak)
{
    item_list items = {0};
    *array_push(&items) = (struct item){0, 30, 30, .value = 10, .peak = 10, .kind = ITEM_VALUE};
    *array_push(&items) = (struct item){30, 40, 10, .value = 50, .peak = 50, .kind = ITEM_VALUE};
    item_list coarser = items_coarsen(&items, &(int64_t){0});
    assert_int_equal(coarser.count, 1);
    array_each (item, &coarser)
        assert_true(item->value == 20 && item->peak == 50);
    array_free(&coarser);
    array_free(&items);
}

RUN_TESTS(cmocka_unit_test(coarser_levels_keep_busy_time_and_counts_under_each_filter),
          cmocka_unit_test(merged_values_have_the_mean_over_time_and_the_peak))
