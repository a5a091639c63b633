#include "analysis/page/resources.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <zlib.h>

enum {
    MOST_THREADS = 8,
    /* Higher levels take twice as long for a few per cent: the times in a chunk are mostly noise. */
    DEFLATE_LEVEL = 1,
};

size_t resources_add(resource_list *list, const void *bytes, size_t length)
{
    *array_push(list) =
        (struct resource){.bytes = memcpy(xrealloc(NULL, length + 1), bytes, length), .length = length};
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

static void deflate_one(struct resource *resource)
{
    uLongf length = compressBound(resource->length);
    uint8_t *packed = xrealloc(NULL, length);
    if (compress2(packed, &length, resource->bytes, resource->length, DEFLATE_LEVEL) != Z_OK)
        abort();
    free(resource->bytes);
    *resource = (struct resource){xrealloc(packed, length), length, true, resource->late};
}

struct queue {
    resource_list *list;
    size_t next;
};

static void *deflate_queued(void *given)
{
    struct queue *queue = given;
    for (size_t i; (i = __atomic_fetch_add(&queue->next, 1, __ATOMIC_RELAXED)) < queue->list->count;)
        if (queue->list->items[i].bytes && !queue->list->items[i].deflated)
            deflate_one(&queue->list->items[i]);
    return NULL;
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
}

void resources_free(resource_list *list)
{
    array_each (resource, list)
        free(resource->bytes);
    array_free(list);
}
