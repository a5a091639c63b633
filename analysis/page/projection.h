/* Lays ranges and operators over one GPU: each from the start of its first work there to the end of its last.
 */
#pragma once

#include "analysis/page/lineage.h"
#include "analysis/page/track.h"

struct projected {
    item_list items;
    struct map by_span; /* for spans that another GPU saw first: one more than a place in `items` */
};

/* A zeroed one is empty. */
struct projection {
    struct projected ranges, operators;
    struct track phases;
};

/* Work must come in the order of its starts. */
void projection_add(struct builder *builder, struct projection *projection,
                    const struct work_lineage *lineage, struct item work, bool with_phases);
void projection_finish(struct builder *builder, struct projection *projection, cJSON *group);
