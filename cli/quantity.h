/* Times and sizes as people write them in options. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TIME_UNITS "ns, us, ms, s, m, h, d"
#define SIZE_UNITS "K, M, G, T"

/* Neither takes a negative value. A time without a unit is in seconds, and a size in bytes. */
bool quantity_time(const char *text, int64_t *nanoseconds);
bool quantity_size(const char *text, int64_t *bytes);
