/* A thread that names native frames and writes their rows, so that no symbol table delays the draining. */
#pragma once

#include "report/writer.h"
#include "runtime/supervisor/stacks/binary.h"

struct namer *namer_start(struct report_writer *writer);
/* `frame` is the function at `address` in a binary, which may be closed or freed afterwards. */
void namer_request(struct namer *namer, const struct binary *binary, uint64_t address, uint32_t frame);
/* Writes the last rows and frees the namer. */
void namer_finish(struct namer *namer);
