#include "analysis/tally.h"

#include "analysis/estimate.h"
#include "analysis/fold.h"

static void scale(struct tally *tally, double weight)
{
    double total = (double)tally->total * weight;
    tally->count = (int64_t)((double)tally->count * weight + 0.5);
    tally->total = total < (double)TIME_NEVER ? (int64_t)total : TIME_NEVER;
}

bool tally_next(struct tally_cursor *cursor)
{
    const struct view *view = cursor->view;
    size_t held = trace_event_count(view->trace, cursor->table);
    while (cursor->next < held) {
        const struct event *event = trace_event(view->trace, cursor->table, cursor->next++);
        if (view_shows(view, event)) {
            int64_t time = view_time(view, event);
            cursor->row = event;
            cursor->tally = (struct tally){1, time, time, time};
            if (view->trace->rests.count)
                scale(&cursor->tally, (double)event_weight(view, cursor->table, event));
            return true;
        }
    }
    if (view->to <= view->trace->held_until)
        return false;
    for (const struct fold *fold; (fold = folds_get(view->trace, cursor->table, cursor->next - held));) {
        cursor->next++;
        if (!view_hides(view, fold->row)) {
            cursor->row = fold->row;
            cursor->tally = fold->tally;
            cursor->folded = true;
            if (view->trace->rests.count)
                scale(&cursor->tally, folded_weight(view, cursor->table));
            return true;
        }
    }
    return false;
}

struct tally view_tally(const struct view *view, enum report_table table)
{
    struct tally sum = {0};
    for (struct tally_cursor at = view_tallies(view, table); tally_next(&at);)
        tally_add(&sum, at.tally);
    return sum;
}
