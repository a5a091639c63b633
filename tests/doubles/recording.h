/* Reads the files of tests/data/recordings/, whose README gives the format. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdint.h>

struct recorded {
    void *bytes; /* with live pointers to the strings that were saved, and NULL for the others */
    size_t size;
};

struct recording {
    uint32_t version;
    ARRAY(struct recorded) records;
};

/* What it returns lasts as long as the program. */
int recording_read(struct recording *recording, const char *path, struct error *error);
