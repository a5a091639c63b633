/* Reads a report block by block, getting what it can out of a damaged, unfinished or newer one. */
#pragma once

#include "report/block.h"

#include <cJSON.h>

struct report_reader;

/* Fails only when the file is no report at all. The manifest becomes the caller's. */
struct report_reader *report_open(const char *path, cJSON **manifest, struct error *error);

/* Told of each part that is passed over. */
typedef void report_problem(void *context, const char *description);

/* The next intact block, valid until the next call and the caller's to change; NULL at the end. */
struct block *report_next(struct report_reader *reader, report_problem *problem, void *context);
/* Whether the mark of a clean finish has been read. */
bool report_is_complete(const struct report_reader *reader);
void report_reader_free(struct report_reader *reader);
