/* Another process's memory, through process_vm_readv or else /proc/PID/mem. */
#pragma once

#include "runtime/cpython/memory.h"

enum {
    REMOTE_BLOCK = 2048,
    REMOTE_BLOCKS = 64,
};

struct remote {
    struct cpython_memory memory;
    bool has_process_vm_readv;
    uint32_t pid;
    int fd;
    int refusal; /* the errno of a read that was not permitted */
    uint64_t held[REMOTE_BLOCKS];
    unsigned char blocks[REMOTE_BLOCKS][REMOTE_BLOCK];
};

/* Between begin and end, each block is fetched once, unless it is forgotten. */
void remote_begin(struct remote *remote, uint32_t pid);
void remote_forget(struct remote *remote);
void remote_end(struct remote *remote);
