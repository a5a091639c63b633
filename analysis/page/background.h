/* Makes some bytes on another CPU while the caller gets on. It does so in a forked process, because the
 * analysis keeps caches in a trace that two threads could not share. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

struct background {
    void (*make)(buffer *out, const void *context);
    const void *context;
    pid_t pid; /* -1 when there is no process */
    int fd;
};

struct background background_start(void (*make)(buffer *out, const void *context), const void *context);
/* Where the process could not start or did not finish, the work is done here and now. */
buffer background_finish(struct background *background);
