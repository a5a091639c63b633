/* A run of a lane's items as bytes, which viewer/src/data/chunk.ts decodes.
 *
 * Every number is a varint. First come the number of items and the unit of merged items' times, then columns:
 * flags; the gap since the last item's end, signed; duration; kind; name; detail; range; link, as one more
 * than the signed step from the last; count; slack; value and peak, as the bits of floats. Each but gap and
 * duration is led by 1, or is a lone 0 when it holds only zeros. */
#pragma once

#include "analysis/page/item.h"
#include "base/text.h"

enum {
    CHUNK_ITEMS = 8192,
};

/* Replaces what `out` held. */
void chunk_encode(buffer *out, const struct item *items, size_t count, int64_t resolution);
