/* Lines up the clocks of several machines. Nobody finishes an all-reduce before everybody has begun it, so
 * each one that two machines share bounds the difference between their clocks from both sides. */
#include "analysis/ranks/digest.h"
#include "analysis/words.h"
#include "base/clock.h"

enum {
    /* How far the bounds may contradict each other before the collectives are taken for different ones: two
     * clocks drift apart, by up to a part in 20,000 when nothing steers them. */
    LEAST_SLACK = 100 * MICROSECOND,
    DRIFT = 20000,
};

struct offset {
    int64_t likely, least, most; /* to add to the other's clock */
};

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool find_offset(const struct run *run, const struct rank_digest *reference,
                        const struct rank_digest *other, struct offset *offset)
{
    size_t count = reference->collectives.list.count;
    const struct collective *ours = reference->collectives.list.items,
                            *theirs = other->collectives.list.items;
    if (!count || count != other->collectives.list.count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (ours[i].kind != theirs[i].kind)
            return false;
    int64_t ahead = run->parts.items[reference->part].start_unix - run->parts.items[other->part].start_unix;
    ARRAY(int64_t) ends = {0};
    *offset = (struct offset){0, INT64_MIN, INT64_MAX};
    for (size_t i = 0; i < count; i++) {
        if (!ours[i].binds_all || !theirs[i].binds_all)
            continue;
        *array_push(&ends) = ahead + ours[i].end - theirs[i].end;
        if (ahead + ours[i].start - theirs[i].end > offset->least)
            offset->least = ahead + ours[i].start - theirs[i].end;
        if (ahead + ours[i].end - theirs[i].start < offset->most)
            offset->most = ahead + ours[i].end - theirs[i].start;
    }
    if (!ends.count)
        return false;
    array_sort(&ends, compare_times);
    offset->likely = ends.items[ends.count / 2];
    array_free(&ends);
    return offset->least - offset->most <= LEAST_SLACK + (ours[count - 1].end - ours->start) / DRIFT;
}

static int64_t farthest_bound(const struct offset *offset, int64_t from)
{
    int64_t below = llabs(from - offset->least), above = llabs(offset->most - from);
    return below > above ? below : above;
}

static void correct_machine(struct run *run, const char *machine, const struct offset *offset)
{
    int64_t low = offset->least < offset->most ? offset->least : offset->most;
    int64_t high = offset->least < offset->most ? offset->most : offset->least;
    bool is_wrong = low > 0 || high < 0;
    int64_t correction = !is_wrong               ? 0
                         : offset->likely < low  ? low
                         : offset->likely > high ? high
                                                 : offset->likely;
    array_each (part, &run->parts) {
        if (text_equal(part->machine, machine)) {
            part->basis = is_wrong ? CLOCK_COLLECTIVES : CLOCK_CHECKED;
            part->correction = correction;
            part->uncertainty = farthest_bound(offset, correction);
        }
    }
}

void run_align(struct run *run, const struct rank_digests *digests)
{
    array_each (reference, &digests->ranks) {
        if (run->parts.items[reference->part].basis != CLOCK_REFERENCE)
            continue;
        array_each (other, &digests->ranks) {
            const struct run_part *part = &run->parts.items[other->part];
            struct offset offset;
            if (part->basis == CLOCK_WALL && find_offset(run, reference, other, &offset))
                correct_machine(run, part->machine, &offset);
        }
    }
    run_set_shifts(run);
}

const char *clock_basis_name(enum clock_basis basis)
{
    static const char *const names[] = {[CLOCK_REFERENCE] = "reference",
                                        [CLOCK_WALL] = "wall",
                                        [CLOCK_CHECKED] = "wall-checked",
                                        [CLOCK_COLLECTIVES] = "collectives"};
    return names[basis];
}

char *run_describe_clocks(const struct run *run)
{
    const struct run_part *unchecked = NULL, *loosest = NULL, *most_wrong = NULL;
    array_each (part, &run->parts) {
        if (part->basis == CLOCK_WALL)
            unchecked = unchecked ? unchecked : part;
        else if (part->basis != CLOCK_REFERENCE && (!loosest || part->uncertainty > loosest->uncertainty))
            loosest = part;
        if (llabs(part->correction) > (most_wrong ? llabs(most_wrong->correction) : 0))
            most_wrong = part;
    }
    buffer text = {0};
    if (!unchecked && !loosest)
        buffer_format(&text, "all reports are from one machine, so their times agree exactly");
    if (loosest)
        buffer_format(&text, "lined up with %s to within %s, by the collectives that they share",
                      run->parts.items->host, say_time(loosest->uncertainty).text);
    if (most_wrong)
        buffer_format(&text, "; the wall clock of %s was %s %s", most_wrong->host,
                      say_time(llabs(most_wrong->correction)).text,
                      most_wrong->correction < 0 ? "ahead" : "behind");
    if (unchecked)
        buffer_format(
            &text,
            "%s%s shares no matching all-reduce or barrier with %s, so it is placed by its wall clock, whose "
            "error is unknown (a few ms under NTP)",
            text.count ? "; " : "", unchecked->host, run->parts.items->host);
    return buffer_take(&text);
}
