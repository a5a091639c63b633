#include "analysis/spill.h"

#include "base/cgroup.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

#define SMALLEST_BLOCK ((size_t)1 << 20)
/* Stands where glibc keeps a block's size, which is never this. */
#define MARK SIZE_MAX

struct header {
    size_t size, mark;
};

static struct {
    size_t budget;
    _Atomic bool has_begun, has_warned;
} spill;

static size_t memory_to_use(void)
{
    auto_free char *memory = file_readf("/proc/meminfo");
    const char *line = memory ? strstr(memory, "MemAvailable:") : NULL;
    size_t bytes = line ? strtoull(line + strlen("MemAvailable:"), NULL, 10) << 10
                        : (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    struct cgroup cgroup;
    cgroup_find(&cgroup);
    int64_t limit = cgroup_read(&cgroup).memory_limit_bytes;
    cgroup_free(&cgroup);
    return limit > 0 && (size_t)limit < bytes ? (size_t)limit : bytes;
}

void spill_allow(size_t budget)
{
    spill.budget = budget ?: memory_to_use() / 3;
}

bool spill_has_begun(void)
{
    return spill.has_begun;
}

static bool is_on_disk(const char *folder)
{
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC;
}

/* Past ulimit -f, the attempt alone would earn a fatal signal. */
static bool may_make_file(size_t length)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) < 0 || length <= limit.rlim_cur;
}

/* The room is reserved now, since a full disk would later show only as SIGBUS. */
static struct header *map_file(const char *folder, size_t length)
{
    char path[PATH_MAX];
    if (!folder || !is_on_disk(folder) || !may_make_file(length) ||
        snprintf(path, sizeof path, "%s/.cprof-spill-XXXXXX", folder) >= (int)sizeof path)
        return NULL;
    auto_close int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0 || unlink(path) < 0 || posix_fallocate(fd, 0, (off_t)length) != 0)
        return NULL;
    void *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

static void tell_of_start(const char *folder)
{
    if (atomic_exchange(&spill.has_begun, true))
        return;
    progress_wipe();
    fprintf(stderr, "cprof: this needs over %zu MiB of memory, so the rest is in temporary files in %s\n",
            spill.budget >> 20, strcmp(folder, ".") ? folder : "the current folder");
}

static void warn_of_no_room(void)
{
    if (atomic_exchange(&spill.has_warned, true))
        return;
    progress_wipe();
    fputs("cprof: no disk has room for temporary files, so memory may run out; set TMPDIR to one that has\n",
          stderr);
}

static bool fits_in_memory(size_t size)
{
    struct mallinfo2 heap = mallinfo2();
    return size < spill.budget && heap.arena + heap.hblkhd < spill.budget - size;
}

void *spill_take(size_t size)
{
    if (size < SMALLEST_BLOCK || !spill.budget || size > PTRDIFF_MAX || fits_in_memory(size))
        return NULL;
    const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", "."};
    struct header *header = NULL;
    int saved = errno;
    for (size_t i = 0; !header && i < LENGTH(folders); i++)
        if ((header = map_file(folders[i], sizeof *header + size)))
            tell_of_start(folders[i]);
    if (header)
        *header = (struct header){size, MARK};
    else
        warn_of_no_room();
    errno = saved;
    return header ? header + 1 : NULL;
}

size_t spill_size(const void *block)
{
    if (!block || !spill.has_begun)
        return 0;
    const struct header *header = (const struct header *)block - 1;
    return header->mark == MARK ? header->size : 0;
}

void spill_release(void *block)
{
    struct header *header = (struct header *)block - 1;
    munmap(header, sizeof *header + header->size);
}
