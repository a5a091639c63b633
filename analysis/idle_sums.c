/* Sums the idle time by cause and place. */
#include "analysis/idle.h"
#include "analysis/steps.h"

struct summing {
    struct idle *idle;
    struct map by_place[IDLE_CAUSE_COUNT];
    const struct idle_sum *last; /* pieces that follow each other with one cause and place count as one */
    struct span run;
};

static void add_piece(void *context, const struct idle_piece *piece)
{
    struct summing *summing = context;
    struct idle *idle = summing->idle;
    struct map_entry *entry = map_at(&summing->by_place[piece->cause], place_key(piece->place));
    if (!entry->value) {
        *array_push(&idle->sums) = (struct idle_sum){.cause = piece->cause, .place = piece->place};
        entry->value = idle->sums.count;
        summing->last = NULL;
    }
    struct idle_sum *sum = &idle->sums.items[entry->value - 1];
    if (sum != summing->last || piece->span.start != summing->run.end) {
        summing->last = sum;
        summing->run.start = piece->span.start;
        sum->count++;
    }
    summing->run.end = piece->span.end;
    if (summing->run.end - summing->run.start > sum->longest.end - sum->longest.start)
        sum->longest = summing->run;
    int64_t time = piece->span.end - piece->span.start;
    sum->time += time;
    idle->by_cause[piece->cause] += time;
    idle->total += time;
    idle->drained += piece->drained;
}

struct idle idle_find(const struct view *view)
{
    struct idle idle = {.gpus = gpu_uses_find(view)};
    struct summing summing = {.idle = &idle};
    idle_walk(view, &idle.gpus, add_piece, &summing);
    idle.busy = (int64_t)idle.gpus.count * view_span(view) - idle.total;
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        map_free(&summing.by_place[cause]);
    return idle;
}

const struct idle_sum *idle_worst(const struct idle *idle, enum idle_cause cause)
{
    const struct idle_sum *worst = NULL;
    array_each (sum, &idle->sums)
        if (sum->cause == cause && (!worst || (COMPARE(!!place_key(sum->place), !!place_key(worst->place))
                                                   ?: COMPARE(sum->time, worst->time)) > 0))
            worst = sum;
    return worst;
}

void idle_free(struct idle *idle)
{
    gpu_uses_free(&idle->gpus);
    array_free(&idle->sums);
}
