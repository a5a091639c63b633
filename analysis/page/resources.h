/* The page's data, in pieces that a browser inflates one at a time. */
#pragma once

#include "base/array.h"

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>

struct resource {
    uint8_t *bytes; /* NULL when it was left out */
    size_t length;
    bool deflated;
    bool late; /* no first screen is likely to need it */
};

/* An array, which keeps what is deflated in a few large blocks: only those can be spilled to disk. */
typedef struct {
    struct resource *items;
    size_t count, capacity;
    size_t raw_bytes; /* of those that are not yet deflated */
    ARRAY(uint8_t *) batches;
} resource_list;

/* Both return the new resource's number. The first copies the bytes, and the second frees the JSON. */
size_t resources_add(resource_list *list, const void *bytes, size_t length);
size_t resources_add_json(resource_list *list, cJSON *json);
/* Deflates those that are not yet, on several threads. */
void resources_deflate(resource_list *list);
void resources_free(resource_list *list);
