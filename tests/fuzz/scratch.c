#include "base/file.h"
#include "base/memory.h"
#include "report/writer.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <sys/mman.h>

const char *scratch_path(void)
{
    static char path[32];
    if (!*path)
        snprintf(path, sizeof path, "/proc/self/fd/%d", memfd_create("scratch", 0));
    return path;
}

int scratch_rewrite(void)
{
    int fd = open(scratch_path(), O_WRONLY | O_TRUNC);
    REQUIRE(fd >= 0);
    return fd;
}

const char *scratch_holding(const void *bytes, size_t size)
{
    auto_close int fd = scratch_rewrite();
    REQUIRE(file_write_all(fd, bytes, size) == 0);
    return scratch_path();
}

struct report_writer *scratch_report(void)
{
    struct error error;
    cJSON *manifest = cJSON_CreateObject();
    struct report_writer *writer = report_create(scratch_rewrite(), manifest, &(struct retention){0}, &error);
    cJSON_Delete(manifest);
    REQUIRE(writer);
    return writer;
}
