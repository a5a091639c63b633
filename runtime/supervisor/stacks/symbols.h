/* Names for addresses in one ELF file, from its symbol table or that of its separate debug file. */
#pragma once

#include "runtime/supervisor/stacks/elf_file.h"

/* More folders to search for .build-id/XX/YYYY.debug, separated by colons. */
#define DEBUG_PATH_VARIABLE "CPROF_DEBUG_PATH"

struct symbol_query {
    uint64_t address;
    uint32_t frame;
    char *name; /* the answer, demangled and the caller's to free; NULL when no symbol covers the address */
};

/* Sorts the queries and answers them in one pass over the table, of which nothing is kept. */
void symbols_find(const struct elf_file *file, const char *path, struct symbol_query *queries, size_t count);
