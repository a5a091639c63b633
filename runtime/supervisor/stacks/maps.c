#include "runtime/supervisor/stacks/maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool maps_next(char **rest, struct mapping *mapping)
{
    for (char *line; (line = strsep(rest, "\n"));) {
        char access[5] = "";
        int path = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping->start, &mapping->end,
                   access, &mapping->offset, &path) != 4 ||
            !path)
            continue;
        mapping->is_executable = access[2] == 'x';
        mapping->path = line + path;
        return true;
    }
    return false;
}
