#include "analysis/counters.h"

#include "analysis/spans.h"
#include "base/text.h"

struct counter_course counter_course(const struct view *view, const char *name)
{
    struct counter_course course = {0};
    const struct counter_row *first = NULL;
    int64_t start = view_start(view);
    array_each (row, &view->trace->counters) {
        if (row->event.thread || row->event.start > view->to ||
            !(first ? row->event.name == first->event.name
                    : text_equal(trace_text(view->trace, row->event.name), name)))
            continue;
        if (!first || (start > 0 && row->event.start <= start)) {
            first = row;
            course.peak = row->value;
        }
        course.last = row->value;
        course.peak = later(course.peak, row->value);
        course.gain = (int64_t)((uint64_t)row->value - (uint64_t)first->value);
    }
    return course;
}
