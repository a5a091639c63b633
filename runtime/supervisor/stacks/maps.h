/* The lines of /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t start, end, offset;
    bool is_executable;
    const char *path; /* empty for anonymous memory */
};

/* Takes the next line from a text, which it cuts up. False at the end, or when `*rest` is NULL. */
bool maps_next(char **rest, struct mapping *mapping);
