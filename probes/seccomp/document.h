/* A JSON file whose numbers keep their spelling. */
#pragma once

#include "base/error.h"

#include <cJSON.h>

/* Numbers become cJSON_Raw items: a double would round a 64-bit mask, and change what a profile allows. */
cJSON *document_read(const char *path, struct error *error);
