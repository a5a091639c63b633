/* A tar stream in a file, which always ends with a whole member. */
#pragma once

#include "base/text.h"

struct tape {
    int fd;
    int64_t size;
};

/* Appends a member to `out`. With a NULL name, appends the archive's end instead. */
void tape_frame(buffer *out, const char *name, const void *bytes, size_t length);
/* Appends framed members if that leaves `spare` bytes of room. Returns 0, or an errno with the file
 * unchanged. */
int tape_append(struct tape *tape, const buffer *members, int64_t spare);
/* Appends a part of another tape. */
int tape_copy(struct tape *to, const struct tape *from, int64_t offset, int64_t length);
/* Returns 0 or an errno: NFS reports a full quota only now. */
int tape_close(struct tape *tape);
