#include "analysis/page/resources.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <zlib.h>

enum {
    MOST_THREADS = 8,
    BATCH_BYTES = 16 << 20,
    /* Higher levels take twice as long for a few per cent: the times in a chunk are mostly noise. */
    DEFLATE_LEVEL = 1,
};

size_t resources_add(resource_list *list, const void *bytes, size_t length)
{
    *array_push(list) =
        (struct resource){.bytes = memcpy(xrealloc(NULL, length + 1), bytes, length), .length = length};
    if ((list->raw_bytes += length) >= BATCH_BYTES)
        resources_deflate(list);
    return list->count - 1;
}

size_t resources_add_json(resource_list *list, cJSON *json)
{
    char *text = cJSON_PrintUnformatted(json);
    if (!text)
        abort();
    cJSON_Delete(json);
    *array_push(list) = (struct resource){.bytes = (uint8_t *)text, .length = strlen(text)};
    return list->count - 1;
}

static bool is_pending(const struct resource *resource)
{
    return resource->bytes && !resource->deflated;
}

/* It stays pending until it is gathered. */
static void deflate_one(struct resource *resource)
{
    uLongf length = compressBound(resource->length);
    uint8_t *packed = xrealloc(NULL, length);
    if (compress2(packed, &length, resource->bytes, resource->length, DEFLATE_LEVEL) != Z_OK)
        abort();
    free(resource->bytes);
    *resource = (struct resource){xrealloc(packed, length), length, false, resource->late};
}

struct queue {
    resource_list *list;
    size_t next;
};

static void *deflate_queued(void *given)
{
    struct queue *queue = given;
    for (size_t i; (i = __atomic_fetch_add(&queue->next, 1, __ATOMIC_RELAXED)) < queue->list->count;)
        if (is_pending(&queue->list->items[i]))
            deflate_one(&queue->list->items[i]);
    return NULL;
}

static void gather(resource_list *list)
{
    size_t length = 0;
    array_each (resource, list)
        length += is_pending(resource) ? resource->length : 0;
    uint8_t *next = *array_push(&list->batches) = xrealloc(NULL, length);
    array_each (resource, list) {
        if (!is_pending(resource))
            continue;
        memcpy(next, resource->bytes, resource->length);
        free(resource->bytes);
        resource->bytes = next;
        resource->deflated = true;
        next += resource->length;
    }
    list->raw_bytes = 0;
}

void resources_deflate(resource_list *list)
{
    struct queue queue = {list, 0};
    pthread_t helpers[MOST_THREADS];
    cpu_set_t cpus;
    int wanted = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1, started = 0;
    while (started + 1 < wanted && started + 1 < MOST_THREADS &&
           pthread_create(&helpers[started], NULL, deflate_queued, &queue) == 0)
        started++;
    deflate_queued(&queue);
    while (started)
        pthread_join(helpers[--started], NULL);
    gather(list);
}

void resources_free(resource_list *list)
{
    array_each (resource, list)
        if (is_pending(resource))
            free(resource->bytes);
    array_each (batch, &list->batches)
        free(*batch);
    array_free(&list->batches);
    array_free(list);
}
