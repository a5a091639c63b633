/* replay [RECORDING]: a job that does, at the recorded pace, what a recording says was done.
 *
 * Marker records become NVTX calls, which happen a little late. Everything after a marker is put off by as
 * much, so that each launch stays in its range however busy the machine is. */
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "tests/doubles/driver.h"
#include "tests/doubles/recording.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A time further than this from the first call's is one of a test's bad ones, and is not waited for. */
#define PLAUSIBLE (20 * SECOND)

struct actor {
    uint32_t tid;
    const CUpti_ActivityMarker2 *marker;
    sem_t go, done;
};

struct marker {
    const CUpti_ActivityMarker2 *record;
    int64_t shift; /* of the times that follow it */
};

static struct map actors; /* by recorded thread id */
static ARRAY(struct marker) markers;
static size_t issued;
static int64_t first_shift;

static void mark(const CUpti_ActivityMarker2 *marker)
{
    if (marker->flags & CUPTI_ACTIVITY_FLAG_MARKER_START)
        nvtxRangePushA(marker->name);
    else if (marker->flags & CUPTI_ACTIVITY_FLAG_MARKER_END)
        nvtxRangePop();
    else
        nvtxMarkA(marker->name);
}

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0) {
    }
}

static void *act(void *argument)
{
    struct actor *actor = argument;
    actor->tid = syscall(SYS_gettid);
    for (;;) {
        sem_post(&actor->done);
        take(&actor->go);
        mark(actor->marker);
    }
    return NULL;
}

/* NULL for the main thread. */
static struct actor *actor_for(uint32_t pid, uint32_t tid)
{
    struct actor *actor = map_pointer(&actors, tid);
    if (actor || tid == pid)
        return actor;
    pthread_t thread;
    actor = map_at(&actors, tid)->pointer = xcalloc(1, sizeof *actor);
    sem_init(&actor->go, 0, 0);
    sem_init(&actor->done, 0, 0);
    if (pthread_create(&thread, NULL, act, actor))
        abort();
    take(&actor->done);
    return actor;
}

static void rewrite_ids(void *record)
{
    CUpti_ActivityKind kind = ((CUpti_Activity *)record)->kind;
    uint32_t *ids = NULL;
    if (kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER)
        ids = (void *)((char *)record + offsetof(CUpti_ActivityAPI, processId));
    if (kind == CUPTI_ACTIVITY_KIND_OVERHEAD)
        ids = (void *)((char *)record + offsetof(CUpti_ActivityOverhead3, objectId));
    if (!ids)
        return;
    struct actor *actor = actor_for(ids[0], ids[1]);
    ids[0] = getpid();
    ids[1] = actor ? actor->tid : ids[0];
}

static int64_t shift_at(int64_t time)
{
    size_t passed = issued;
    while (passed && (int64_t)markers.items[passed - 1].record->timestamp > time)
        passed--;
    return passed ? markers.items[passed - 1].shift : first_shift;
}

static void advance_to(int64_t time)
{
    for (; issued < markers.count && (int64_t)markers.items[issued].record->timestamp <= time; issued++) {
        const CUpti_ActivityMarker2 *record = markers.items[issued].record;
        struct actor *actor = actor_for(record->objectId.pt.processId, record->objectId.pt.threadId);
        sleep_until(record->timestamp + shift_at(record->timestamp));
        if (actor) {
            actor->marker = record;
            sem_post(&actor->go);
            take(&actor->done);
        } else {
            mark(record);
        }
        markers.items[issued].shift = clock_read(CLOCK_REALTIME) + MICROSECOND - record->timestamp;
    }
    sleep_until(time + shift_at(time));
}

static int64_t *time_of(const struct recorded *record, int which)
{
    size_t offsets[2];
    record_time_offsets(((CUpti_Activity *)record->bytes)->kind, offsets);
    int64_t *time = (void *)((char *)record->bytes + offsets[which]);
    return offsets[which] && *time ? time : NULL;
}

static int64_t first_call_time(const struct recording *recording)
{
    array_each (record, &recording->records) {
        const CUpti_ActivityAPI *call = record->bytes;
        if (call->kind == CUPTI_ACTIVITY_KIND_RUNTIME || call->kind == CUPTI_ACTIVITY_KIND_DRIVER)
            return call->start;
    }
    return 0;
}

static int compare_markers(const void *a, const void *b)
{
    return COMPARE(((const struct marker *)a)->record->timestamp,
                   ((const struct marker *)b)->record->timestamp);
}

static void publish_shift(void)
{
    auto_fclose FILE *file = fopen(setting("DOUBLE_SHIFT_FILE", "/dev/null"), "w");
    if (file)
        fprintf(file, "%lld\n", (long long)first_shift);
}

static void play(const struct recording *recording)
{
    int64_t reference = first_call_time(recording), earliest = reference;
    array_each (record, &recording->records) {
        int64_t *start = time_of(record, 0);
        if (start && *start < earliest && reference - *start < PLAUSIBLE)
            earliest = *start;
        if (((CUpti_Activity *)record->bytes)->kind == CUPTI_ACTIVITY_KIND_MARKER)
            array_push(&markers)->record = record->bytes;
        rewrite_ids(record->bytes);
    }
    array_sort(&markers, compare_markers);
    first_shift = clock_read(CLOCK_REALTIME) - earliest;
    publish_shift();
    array_each (record, &recording->records) {
        int64_t *times[] = {time_of(record, 0), time_of(record, 1)};
        for (int i = 0; i < 2; i++)
            if (times[i] && *times[i] - reference < PLAUSIBLE)
                advance_to(*times[i]);
        if (((CUpti_Activity *)record->bytes)->kind == CUPTI_ACTIVITY_KIND_MARKER)
            continue;
        int64_t shift = shift_at(times[0] ? *times[0] : reference);
        for (int i = 0; i < 2; i++)
            if (times[i])
                *times[i] += shift;
        double_record(record->bytes, record->size);
    }
}

int main(int count, char **arguments)
{
    struct recording recording = {0};
    struct error error;
    if (recording_read(&recording, count > 1 ? arguments[1] : setting("DOUBLE_RECORDING", ""), &error) < 0) {
        fprintf(stderr, "replay: %s\n", error.text);
        return 2;
    }
    CUresult result = cuInit(0);
    if (result) {
        fprintf(stderr, "replay: cuInit gave error %d\n", result);
        return 1;
    }
    play(&recording);
    sleep_until(clock_read(CLOCK_REALTIME) + setting_number("DOUBLE_LINGER_MS", 0) * MILLISECOND);
    return 0;
}
