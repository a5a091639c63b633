/* Interleaves Python frames with the native frames that ran them. */
#pragma once

#include "runtime/supervisor/stacks/binary.h"
#include "runtime/supervisor/stacks/tree.h"

enum {
    CHAIN_MAX = 1024,
};

/* Frames from the innermost out. */
struct chain {
    size_t count;
    bool is_cut; /* its outermost frames are missing */
    struct link {
        uint32_t frame;
        enum evaluator evaluator; /* of a native frame */
        bool is_entry;            /* of a Python frame: the outermost that its evaluator runs */
    } links[CHAIN_MAX];
};

/* Returns the id of a stack that holds every frame of both, or 0 when they are empty. */
uint32_t merge(struct tree *tree, const struct chain *native, const struct chain *python);
