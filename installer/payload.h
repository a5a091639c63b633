/* The files that install.run carries. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct payload_file {
    char *name; /* relative to the installed folder */
    mode_t mode;
    char *bytes;
    size_t length;
};

typedef ARRAY(struct payload_file) payload;

/* Verifies the running program's own file and unpacks it into memory. */
int payload_load(payload *files, struct error *error);
/* The sum of the files' lengths. */
size_t payload_size(const payload *files);
/* Writes the files under an existing folder. On failure, the caller removes what was written. */
int payload_write(const payload *files, const char *folder);
/* Whether the folder already holds every file, undamaged. */
bool payload_matches(const payload *files, const char *folder);
void payload_free(payload *files);
