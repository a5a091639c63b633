#include "base/file.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <unistd.h>

char *file_read(const char *path, size_t *length)
{
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    buffer content = {0};
    for (;;) {
        char piece[16384];
        ssize_t got = read(fd, piece, sizeof piece);
        if (got == 0)
            break;
        if (got > 0) {
            buffer_append(&content, piece, got);
        } else if (errno != EINTR) {
            array_free(&content);
            return NULL;
        }
    }
    if (length)
        *length = content.count;
    return buffer_take(&content);
}

char *file_readf(const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return file_read(path, NULL);
}

int file_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t wrote = write(fd, (const char *)bytes + done, length - done);
        if (wrote >= 0)
            done += wrote;
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

char *file_link_target(const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    return length < 0 ? NULL : xstrndup(target, length);
}

char *file_installed(const char *relative)
{
    auto_free char *program = file_link_target("/proc/self/exe");
    if (!program)
        program = realpath((const char *)getauxval(AT_EXECFN), NULL);
    for (int level = 0; program && level < 2; level++) {
        char *slash = strrchr(program, '/');
        if (slash)
            *slash = '\0';
    }
    return text_format("%s/%s", program ? program : ".", relative);
}

unsigned file_own_pid(void)
{
    auto_free char *self = file_link_target("/proc/self");
    return self ? (unsigned)strtoul(self, NULL, 10) : (unsigned)getpid();
}
