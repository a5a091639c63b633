/* What the libFuzzer targets share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
    NO_SUCH_PID = 1 << 23, /* above the kernel's highest, so that no input reaches a real process */
};

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

/* There is one scratch file, in memory. Each of these replaces what it holds. */
const char *scratch_holding(const void *bytes, size_t size);
/* A descriptor that writes it, for the caller to close. */
int scratch_rewrite(void);
const char *scratch_path(void);
/* Starts a report in it. */
struct report_writer *scratch_report(void);

/* Asks a report all that the commands can ask. Returns false when it does not open. */
bool ask_everything(const char *path);
