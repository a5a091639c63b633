/* cmocka, with the headers it expects first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Defines main. An argument picks one test by name. */
#define RUN_TESTS(...)                                    \
    int main(int count, char **arguments)                 \
    {                                                     \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        if (count > 1)                                    \
            cmocka_set_test_filter(arguments[1]);         \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

/* A seeded generator for property tests. */
static inline uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return *seed ^ *seed >> 33;
}
