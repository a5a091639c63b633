/* An input of the wire target is pieces, each a head and then `length` bytes. */
#pragma once

#include <stdint.h>

struct piece {
    uint8_t process : 2, thread : 2, image : 3;
    uint8_t is_samples : 1;
    uint8_t closes : 1;    /* the chunk; otherwise the next piece of this region is appended to it */
    uint8_t drains : 1;    /* the supervisor looks after this piece */
    uint8_t ends : 1;      /* and finds the process gone */
    uint8_t scribbles : 1; /* the bytes go over the pool's header, not into a chunk */
    uint16_t length;
};
