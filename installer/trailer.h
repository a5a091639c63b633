/* install.run is the installer program, then the payload (a zstd-compressed tar stream), then this. */
#pragma once

#include <stdint.h>

#define TRAILER_MAGIC "cprof payload 1"

struct trailer {
    char magic[sizeof TRAILER_MAGIC];
    uint32_t payload_length;
    uint32_t checksum; /* the CRC-32 of every byte before it, the program's included */
};
