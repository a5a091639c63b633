/* When cprof was not recording, so that a pause is not taken for an idle job. */
#include "analysis/captured.h"
#include "analysis/estimate.h"
#include "analysis/page/parts.h"
#include "analysis/page/track.h"

void page_add_captures(struct builder *builder, cJSON *groups, cJSON *run)
{
    bool estimated = view_is_estimated(&builder->view);
    spans off = uncaptured_spans(builder->trace);
    struct track track = {0};
    cJSON *shaded = cJSON_AddArrayToObject(run, "uncaptured");
    cJSON_AddBoolToObject(run, "estimated", estimated);
    array_each (span, &off) {
        int64_t start = later(span->start, 0), end = earlier(span->end, builder->trace->duration);
        if (start >= end)
            continue;
        struct item gap =
            builder_item(builder, &(struct event){.start = start, .duration = end - start}, ITEM_GAP);
        gap.name = builder_text(builder, estimated ? "Capture rested or was paused"
                                                   : "Capture was paused, or its events were discarded");
        track_add(&track, gap);
        json_add_span(json_push_object(shaded), start, end);
    }
    array_free(&off);
    cJSON *group = group_new("process", "Capture", "", true, 0);
    track_finish(builder, &track, group, (struct track_look){.title = "Not recorded"});
    group_keep(groups, group);
}
