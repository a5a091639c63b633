/* Writes a report as a stream that is readable wherever it stops. Any thread may add to it. */
#pragma once

#include "base/error.h"
#include "report/model.h"

#include <cJSON.h>
#include <stddef.h>

struct report_writer;

/* Writes the manifest, adding the format's name and version to it. Takes over the descriptor on success. */
struct report_writer *report_create(int fd, cJSON *manifest, struct error *error);

/* None of these touches the file. While it is stalled, events beyond a budget are dropped and counted. */
string_id report_string(struct report_writer *writer, const char *text);
void report_add(struct report_writer *writer, enum report_table table, const void *row);
void report_loss(struct report_writer *writer, const char *source, int64_t count, const char *reason);

/* Writes what was added since the last time as one block. One thread at a time. */
void report_flush(struct report_writer *writer);
/* Flushes, marks a clean end and frees the writer. Fails if any write did. */
int report_close(struct report_writer *writer, struct error *error);
