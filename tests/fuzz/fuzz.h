/* What the libFuzzer targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

/* There is one scratch file, in memory. Each of these replaces what it holds. */
const char *scratch_holding(const void *bytes, size_t size);
/* A descriptor that writes it, for the caller to close. */
int scratch_rewrite(void);
const char *scratch_path(void);
