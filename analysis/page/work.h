/* A kernel, copy or graph as an item, with its facts and where it came from. */
#pragma once

#include "analysis/page/builder.h"
#include "analysis/page/lineage.h"

void work_trace_back(const struct builder *builder, const struct gpu_work *work,
                     struct work_lineage *lineage);
struct item work_item(struct builder *builder, const struct work_lineage *lineage, enum item_kind kind);

/* What a call's item shares with those of the work that it launched. */
static inline uint32_t link_of(const struct trace *trace, const struct api_row *call)
{
    return call ? call - trace->api.items + 1 : 0;
}
