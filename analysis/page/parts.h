/* The parts of a page. Those of the timeline append groups to a list, and the others add fields to the
 * description of the run. */
#pragma once

#include "analysis/page/background.h"
#include "analysis/page/builder.h"

void page_add_captures(struct builder *builder, cJSON *groups, cJSON *run);
void page_add_gpus(struct builder *builder, cJSON *groups);
void page_add_processes(struct builder *builder, cJSON *groups);
void page_add_counters(struct builder *builder, cJSON *groups);

/* The tables are worked out between these two. */
struct background page_start_tables(const struct builder *builder);
void page_add_tables(struct builder *builder, struct background *started, cJSON *run);

/* Leaves out the finest chunks, those of the view's range last, until the deflated resources fit. */
void page_fit(struct page *page, struct builder *builder, const struct view *view, size_t room);
