/* Both ends stamp with CLOCK_MONOTONIC, which a time namespace shifts. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* This process's shift. Call it right after a fork or an exec: the file describes the namespace that children
 * will get, and only then is that sure to be our own. */
static inline int64_t wire_clock_offset(void)
{
    char text[128] = "";
    int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    char *at = text;
    while (length > 0 && *at && *at != ' ')
        at++;
    int64_t seconds = strtoll(at, &at, 10);
    return seconds * 1000000000 + strtoll(at, NULL, 10);
}
