#include "base/error.h"
#include "base/intern.h"
#include "base/memory.h"
#include "base/text.h"
#include "tests/unit/unit.h"

#include <errno.h>

TEST(map_agrees_with_a_plain_array)
{
    uint64_t seed = 1, expected[300] = {0};
    struct map map = {0};
    for (int step = 0; step < 20000; step++) {
        uint64_t key = next_random(&seed) % LENGTH(expected);
        struct map_entry *entry = map_find(&map, key << 40);
        assert_int_equal(entry ? entry->value : 0, expected[key]);
        if (next_random(&seed) % 2) {
            map_at(&map, key << 40)->value = expected[key] = step + 1;
        } else {
            map_remove(&map, key << 40);
            expected[key] = 0;
        }
    }
    map_free(&map);
}

TEST(intern_numbers_each_string_once)
{
    struct intern table = {0};
    assert_int_equal(intern_text(&table, ""), 0);
    assert_int_equal(intern_text(&table, "a"), 1);
    assert_int_equal(intern_bytes(&table, "a\0", 2), 2);
    assert_int_equal(intern_text(&table, "a"), 1);
    assert_string_equal(intern_get(&table, 1).bytes, "a");
    assert_string_equal(intern_get(&table, 9).bytes, "");
    intern_free(&table);
}

TEST(errors_gain_context_and_keep_errno)
{
    struct error error;
    errno = ENOENT;
    assert_int_equal(error_set(&error, "cannot open x: %m"), -1);
    error_wrap(&error, "step %d", 2);
    assert_string_equal(error.text, "step 2: cannot open x: No such file or directory");
    assert_int_equal(errno, ENOENT);
}

TEST(text_is_built_and_trimmed)
{
    auto_free char *text = text_format(" %s %d\n", "a", 1);
    assert_string_equal(text_trim(text), "a 1");
}

RUN_TESTS(cmocka_unit_test(map_agrees_with_a_plain_array), cmocka_unit_test(intern_numbers_each_string_once),
          cmocka_unit_test(errors_gain_context_and_keep_errno), cmocka_unit_test(text_is_built_and_trimmed))
