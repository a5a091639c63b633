#include "analysis/page/background.h"

#include "analysis/spill.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The length comes first, so that the reader can tell a whole result without the exit status. */
static _Noreturn void work(const struct background *background, int fd)
{
    buffer made = {0};
    /* The parent's handlers remove its unfinished files; that is not for this process to do. */
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    background->make(&made, background->context);
    _exit(file_write_all(fd, &made.count, sizeof made.count) < 0 ||
          file_write_all(fd, made.items, made.count) < 0);
}

struct background background_start(void (*make)(buffer *out, const void *context), const void *context)
{
    struct background background = {make, context, -1, -1};
    int ends[2];
    if (spill_has_begun() || pipe2(ends, O_CLOEXEC) < 0)
        return background;
    background.pid = fork();
    if (background.pid == 0) {
        close(ends[0]);
        work(&background, ends[1]);
    }
    close(ends[1]);
    background.fd = ends[0];
    return background;
}

static bool read_all(int fd, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = read(fd, (char *)bytes + done, length - done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += got > 0 ? got : 0;
    }
    return true;
}

buffer background_finish(struct background *background)
{
    buffer made = {0};
    size_t length;
    bool whole = background->pid > 0 && read_all(background->fd, &length, sizeof length) &&
                 read_all(background->fd, array_reserve(&made, length + 1), length);
    if (background->fd >= 0)
        close(background->fd);
    if (background->pid > 0)
        waitpid(background->pid, NULL, 0);
    if (whole)
        made.items[made.count = length] = '\0';
    else
        background->make(&made, background->context);
    return made;
}
