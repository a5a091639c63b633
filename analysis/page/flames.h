/* The flame graphs: time summed by stack and by the filters that hide it, for the page to add up. */
#pragma once

#include "analysis/page/builder.h"
#include "analysis/page/lineage.h"

void flames_open(struct builder *builder);
void flames_add_work(struct builder *builder, const struct work_lineage *lineage, enum item_kind kind);
/* Adds the samples, and then the resource's number to the description of the run. */
void flames_finish(struct builder *builder, cJSON *run);
