/* The symbols that a loaded module exports. Unlike dlsym, this works on another process and on a library that
 * is still being initialised, and leaves the job's dlerror alone. */
#pragma once

#include "runtime/cpython/memory.h"

struct cpython_module {
    struct cpython_memory *memory;
    uint64_t bias, symbols, names, gnu_hash, hash;
};

/* `dynamic` is the address of the module's dynamic section. */
bool cpython_module_open(struct cpython_module *module, struct cpython_memory *memory, uint64_t bias,
                         uint64_t dynamic);
/* 0 unless the module itself defines the name. A zeroed module defines none. */
uint64_t cpython_module_find(const struct cpython_module *module, const char *name);
