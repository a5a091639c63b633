/* The table communication: NCCL's kernels, beside the sizes that its NVTX ranges give. NCCL may launch one
 * kernel for several calls, and after their ranges have ended, so the two meet only in the collective's name.
 */
#include "analysis/explain.h"
#include "analysis/gpu/cells.h"
#include "analysis/gpu/nesting.h"
#include "analysis/tally.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>

struct collective {
    struct tally kernels;
    int64_t messages, bytes, largest;
};

struct collectives {
    struct intern names;
    struct map index;
    ARRAY(struct collective) sums; /* by the name's number less one */
};

/* "AllReduce", from ncclAllReduce, ncclKernel_AllReduce_RING_LL_Sum_float or ncclDevKernel_AllReduce_Sum_f32.
 */
static struct collective *collective_named(struct collectives *all, const char *name)
{
    if (!text_starts(name, "nccl"))
        return NULL;
    const char *word =
        strstr(name, "Kernel_") ? strstr(name, "Kernel_") + strlen("Kernel_") : name + strlen("nccl");
    size_t length = 0;
    while (isalnum((unsigned char)word[length]))
        length++;
    auto_free char *own = xstrndup(word, length);
    bool is_direct = text_equal(own, "Send") || text_equal(own, "Recv");
    return keyed_item(&all->sums, &all->index,
                      intern_text(&all->names, is_direct ? "SendRecv"
                                               : length  ? own
                                                         : name));
}

static void add_messages(struct collectives *all, const struct view *view)
{
    struct nesting ranges;
    nesting_build(&ranges, view->trace, TABLE_RANGES);
    array_each (message, &view->trace->messages) {
        const struct event *range;
        if (!view_shows(view, &message->event) ||
            !nesting_open(&ranges, message->event.thread, message->event.start, &range, 1))
            continue;
        struct collective *sum = collective_named(all, trace_text(view->trace, range->name));
        if (sum) {
            sum->messages++;
            sum->bytes = (int64_t)((uint64_t)sum->bytes + message->bytes);
            sum->largest = message->bytes > sum->largest ? message->bytes : sum->largest;
        }
    }
    nesting_free(&ranges);
}

static void fill_communication(struct table *table, const struct view *view)
{
    struct collectives all = {0};
    for (struct tally_cursor at = view_tallies(view, TABLE_KERNELS); tally_next(&at);) {
        struct collective *sum =
            collective_named(&all, trace_text(view->trace, ((const struct event *)at.row)->name));
        if (sum)
            tally_add(&sum->kernels, at.tally);
    }
    if (view->trace->messages.count)
        add_messages(&all, view);
    array_each (sum, &all.sums) {
        table_integer(table, sum->kernels.total);
        table_integer(table, sum->kernels.count);
        table_integer(table, sum->kernels.longest);
        table_known_integer(table, sum->messages, sum->messages);
        table_known_integer(table, sum->messages, sum->bytes);
        table_known_integer(table, sum->messages, sum->largest);
        table_text(table, intern_get(&all.names, sum - all.sums.items + 1).bytes);
    }
    table_sort(table, "total_ns");
    intern_free(&all.names);
    map_free(&all.index);
    array_free(&all.sums);
}

static char *explain_no_communication(const struct view *view)
{
    return view_tally(view, TABLE_KERNELS).count ? xstrdup("the job ran no NCCL kernel")
                                                 : explain_no_gpu_work(view);
}

const struct table_kind communication_table = {
    "communication",
    "NCCL's collectives; their time includes waiting for the other ranks",
    (const struct column[]){
        {"total_ns", "total", COLUMN_TIME},
        {"count", "kernels", COLUMN_COUNT},
        {"max_ns", "longest", COLUMN_TIME},
        {"messages", "messages", COLUMN_COUNT},
        {"bytes", "size", COLUMN_BYTES},
        {"largest_bytes", "largest", COLUMN_BYTES},
        {"name", "collective", COLUMN_NAME},
        {0},
    },
    fill_communication,
    explain_no_communication,
    .sums = false,
};
