/* The row that says when cprof was not recording, so that a pause is not taken for an idle job. */
#include "analysis/page/parts.h"
#include "analysis/page/track.h"

void page_add_captures(struct builder *builder, cJSON *groups)
{
    const struct trace *trace = builder->trace;
    item_list gaps = {0};
    array_each (row, &trace->captures) {
        int64_t end = row == array_last(&trace->captures) ? trace->duration : row[1].time;
        if (row->state == CAPTURE_ON || end <= row->time)
            continue;
        struct item *gap = array_push(&gaps);
        *gap =
            builder_item(builder, &(struct event){.start = row->time, .duration = end - row->time}, ITEM_GAP);
        gap->name = builder_text(builder, row->state == CAPTURE_RESTING
                                              ? "Resting, for --overhead: only ranges, states and counters"
                                              : "Paused: only counters");
    }
    struct track track = {0};
    cJSON *group = group_new("process", "Recording", "", true, 0);
    track_add_all(&track, &gaps);
    track_finish(builder, &track, group, (struct track_look){.title = "Not recorded"});
    group_keep(groups, group);
}
