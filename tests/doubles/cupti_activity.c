/* libcupti: activity records, in the client's buffers. */
#include "base/clock.h"
#include "base/text.h"
#include "tests/doubles/cupti.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Held across the client's callbacks, as Kineto found the real one's is. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static size_t replayed_sizes[CUPTI_ACTIVITY_KIND_COUNT];

struct client_buffer {
    uint8_t *bytes;
    size_t size, used;
    int64_t complete_at; /* when its last kernel ends */
};

static struct {
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    CUpti_TimestampCallbackFunc clock;
    int64_t clock_origin, unix_origin;
    bool kinds[CUPTI_ACTIVITY_KIND_COUNT];
    bool calls[2][CUPTI_DRIVER_TRACE_CBID_SIZE]; /* the driver's, then the runtime's */
    bool system_thread_ids, buffers_come_cleared;
    ARRAY(struct client_buffer) buffers; /* the last is being filled */
    struct client_buffer own;            /* of CUPTI's thread, with the record of the last flush */
    size_t dropped;
} state;

static size_t record_size(CUpti_ActivityKind kind)
{
    if (kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return 0;
    const size_t sizes[CUPTI_ACTIVITY_KIND_COUNT] = {
        [CUPTI_ACTIVITY_KIND_MEMSET] = sizeof(CUpti_ActivityMemset4),
        [CUPTI_ACTIVITY_KIND_DRIVER] = sizeof(CUpti_ActivityAPI),
        [CUPTI_ACTIVITY_KIND_DEVICE] = 184,
        [CUPTI_ACTIVITY_KIND_CONTEXT] = cupti_release < 1208 ? 16 : 32,
        [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = cupti_release < 1300 ? 200 : 216,
        [CUPTI_ACTIVITY_KIND_OVERHEAD] = cupti_release < 1208 ? 40 : 56,
        [CUPTI_ACTIVITY_KIND_MEMORY2] = cupti_release < 1208 ? 120 : 128,
        [CUPTI_ACTIVITY_KIND_GRAPH_TRACE] = sizeof(CUpti_ActivityGraphTrace2),
        [CUPTI_ACTIVITY_KIND_COMPUTE_ENGINE_CTX_SWITCH] = sizeof(CUpti_ActivityComputeEngineCtxSwitch),
    };
    return replayed_sizes[kind] ?: sizes[kind];
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t size, CUpti_Activity **record)
{
    size_t at = *record ? (uint8_t *)*record - bytes + record_size((*record)->kind) : 0;
    if (at >= size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    CUpti_Activity *next = (void *)(bytes + at);
    if (!record_size(next->kind))
        return CUPTI_ERROR_INVALID_KIND;
    *record = next;
    return CUPTI_SUCCESS;
}

/* Reads the client's clock and the wall clock at as nearly one moment as can be. */
static void read_clocks(int64_t *client, int64_t *unix_time)
{
    int64_t narrowest = INT64_MAX;
    for (int i = 0; i < 5; i++) {
        int64_t before = clock_read(CLOCK_REALTIME), value = state.clock(),
                after = clock_read(CLOCK_REALTIME);
        if (after - before < narrowest) {
            narrowest = after - before;
            *client = value;
            *unix_time = before + narrowest / 2;
        }
    }
}

static bool is_call(CUpti_ActivityKind kind)
{
    return kind == CUPTI_ACTIVITY_KIND_DRIVER || kind == CUPTI_ACTIVITY_KIND_RUNTIME;
}

static void use_client_clock(CUpti_Activity *record)
{
    int64_t client = 0, unix_time = 0;
    size_t offsets[2];
    record_time_offsets(record->kind, offsets);
    read_clocks(&client, &unix_time);
    double rate = (double)(client - state.clock_origin) / (unix_time - state.unix_origin);
    for (int i = 0; i < 2 && offsets[i]; i++) {
        int64_t *time = (void *)((char *)record + offsets[i]);
        if (*time)
            *time = client + (int64_t)((*time - unix_time) * rate);
    }
}

/* Times taken on the GPU go through the clock that is registered when they are delivered. */
static void hand_back(struct client_buffer first)
{
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(first.bytes, first.used, &record);) {
        CUpti_ActivityKernel11 *kernel = (void *)record;
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && queue_length() &&
            (int64_t)kernel->end > clock_read(CLOCK_REALTIME))
            kernel->start = kernel->end = 0;
        if (state.clock && !is_call(record->kind))
            use_client_clock(record);
    }
    state.complete(NULL, 0, first.bytes, first.size, first.used);
}

static void deliver(bool forced)
{
    while (state.buffers.count &&
           (forced || state.buffers.items->complete_at <= clock_read(CLOCK_REALTIME))) {
        struct client_buffer first = state.buffers.items[0];
        array_remove(&state.buffers, 0);
        hand_back(first);
    }
}

/* Where the real one's behaviour is undefined, this one aborts. */
static struct client_buffer borrow(void)
{
    struct client_buffer fresh = {0};
    size_t most;
    state.request(&fresh.bytes, &fresh.size, &most);
    if (fresh.bytes && state.buffers_come_cleared && fresh.bytes[fresh.size - 1])
        abort();
    return fresh;
}

/* As in the recordings, a flush is itself recorded, and from 13.0 in a buffer that no kernel holds back. */
static void record_flush(int64_t start)
{
    CUpti_ActivityOverhead3 record = {.kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                                      .overheadKind = CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH,
                                      .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
                                      .objectId.pt = {getpid(), syscall(SYS_gettid)},
                                      .start = start,
                                      .end = clock_read(CLOCK_REALTIME)};
    if (state.own.bytes)
        hand_back(state.own);
    state.own = state.kinds[record.kind] && cupti_release >= 1300 ? borrow() : (struct client_buffer){0};
    if (state.own.bytes)
        memcpy(state.own.bytes, &record, state.own.used = record_size(record.kind));
}

static CUpti_Activity *append(const void *record, size_t size)
{
    if (!state.buffers.count || array_last(&state.buffers)->used + size > array_last(&state.buffers)->size) {
        deliver(false);
        struct client_buffer fresh = borrow();
        if (!fresh.bytes) {
            state.dropped++;
            return NULL;
        }
        *array_push(&state.buffers) = fresh;
    }
    struct client_buffer *last = array_last(&state.buffers);
    last->used += size;
    return memcpy(last->bytes + last->used - size, record, size);
}

bool activity_wants(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_COMPUTE_ENGINE_CTX_SWITCH && setting_is("DOUBLE_SWITCHES", "silent"))
        return false;
    return kind < CUPTI_ACTIVITY_KIND_COUNT && state.kinds[kind];
}

void activity_record(const void *record, size_t size)
{
    const CUpti_ActivityAPI *call = record;
    const CUpti_ActivityKernel11 *kernel = record;
    CUpti_ActivityKind kind = call->kind;
    bool is_kernel = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    if (is_kernel)
        counters_kernel(kernel->name, kernel->end - kernel->start);
    pthread_mutex_lock(&lock);
    bool wanted =
        is_call(kind) ? state.calls[kind == CUPTI_ACTIVITY_KIND_RUNTIME][call->cbid] : activity_wants(kind);
    if (wanted && state.request) {
        replayed_sizes[kind] = size ?: replayed_sizes[kind];
        CUpti_ActivityAPI *copy = (void *)append(record, record_size(kind));
        if (copy && is_call(kind) && !state.system_thread_ids)
            copy->threadId = (uint32_t)pthread_self();
        if (copy && is_call(kind) && state.clock)
            use_client_clock((CUpti_Activity *)copy);
        if (copy && is_kernel && kernel->name && text_equal(kernel->name, ENDLESS_KERNEL))
            array_last(&state.buffers)->complete_at = INT64_MAX;
        else if (copy && is_kernel && queue_length() && array_last(&state.buffers)->complete_at != INT64_MAX)
            array_last(&state.buffers)->complete_at = kernel->end;
    }
    pthread_mutex_unlock(&lock);
}

void activity_reset(void)
{
    pthread_mutex_lock(&lock);
    memset(&state, 0, sizeof state);
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    misbehave(__func__);
    pthread_mutex_lock(&lock);
    int64_t start = clock_read(CLOCK_REALTIME);
    deliver(flag);
    if (state.complete)
        record_flush(start);
    CUptiResult result = state.complete ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
    pthread_mutex_unlock(&lock);
    return result;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    misbehave(__func__);
    pthread_mutex_lock(&lock);
    state.request = request;
    state.complete = complete;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

static CUptiResult set_kind(CUpti_ActivityKind kind, bool on, const char *function)
{
    CUptiResult result = cupti_attach(function);
    if (result)
        return result;
    bool is_switch = kind == CUPTI_ACTIVITY_KIND_COMPUTE_ENGINE_CTX_SWITCH;
    if (kind >= CUPTI_ACTIVITY_KIND_COUNT || (is_switch && cupti_release < 1301))
        return CUPTI_ERROR_INVALID_KIND;
    if (is_switch && setting_is("DOUBLE_SWITCHES", "refused"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    state.kinds[kind] = on;
    if (is_call(kind))
        memset(state.calls[kind == CUPTI_ACTIVITY_KIND_RUNTIME], on, sizeof state.calls[0]);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    return set_kind(kind, true, __func__);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    return set_kind(kind, false, __func__);
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    CUptiResult result = set_kind(kind, true, __func__);
    if (!result && kind == CUPTI_ACTIVITY_KIND_DEVICE)
        activity_record(&(CUpti_ActivityDevice6){.kind = kind, .name = machine_gpu_name()}, 0);
    return result;
}

static CUptiResult set_call(bool is_runtime, CUpti_CallbackId id, bool on)
{
    if (id >= (is_runtime ? CUPTI_RUNTIME_TRACE_CBID_SIZE : CUPTI_DRIVER_TRACE_CBID_SIZE))
        return CUPTI_ERROR_INVALID_PARAMETER;
    state.calls[is_runtime][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t enable)
{
    return set_call(false, id, enable);
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t enable)
{
    return set_call(true, id, enable);
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    pthread_mutex_lock(&lock);
    state.clock = clock;
    read_clocks(&state.clock_origin, &state.unix_origin);
    sleep_until(state.unix_origin + 5 * MILLISECOND); /* so that its rate can be told */
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *time)
{
    *time = state.clock ? state.clock() : (uint64_t)clock_read(CLOCK_REALTIME);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    static bool asked;
    pthread_mutex_lock(&lock);
    *dropped = state.dropped + (asked ? 0 : setting_number("DOUBLE_DROPPED", 0));
    state.dropped = 0;
    asked = true;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    state.system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    if (attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER &&
        state.kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL])
        abort();
    if (attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER)
        state.buffers_come_cleared = *(uint8_t *)value;
    return CUPTI_SUCCESS;
}
