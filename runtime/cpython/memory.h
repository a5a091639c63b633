/* The memory of a process that runs CPython: the agent's own, or the job's as the supervisor sees it.
 * Whatever this folder reads through it may be stale or torn, so every loop is bounded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cpython_memory {
    /* False when any of the bytes cannot be read. */
    bool (*read)(struct cpython_memory *memory, uint64_t address, void *to, size_t size);
};

/* 0 when it cannot be read. */
static inline uint64_t cpython_word(struct cpython_memory *memory, uint64_t address)
{
    uint64_t word;
    return memory->read(memory, address, &word, sizeof word) ? word : 0;
}
