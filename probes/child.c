#include "probes/child.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_EXECUTE = 127,
    MOST_OUTPUT = 1 << 20,
};

static bool *shortage;

bool child_take_shortage(void)
{
    static bool unshared;
    if (!shortage)
        shortage = mmap(NULL, sizeof *shortage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shortage == MAP_FAILED)
        shortage = &unshared;
    bool was = *shortage;
    *shortage = false;
    return was;
}

static pid_t fork_dependent(void)
{
    pid_t parent = getpid(), pid = fork();
    if (pid < 0 && shortage)
        *shortage = true;
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(EXIT_FAILURE);
    }
    return pid;
}

/* A child stuck in a driver cannot be killed, and must not keep cprof's caller waiting on a pipe. */
static void redirect(int output)
{
    dup2(output, STDOUT_FILENO);
    fcntl(STDOUT_FILENO, F_SETFD, 0);
    int null = open("/dev/null", O_RDWR);
    if (null < 0)
        return;
    dup2(null, STDIN_FILENO);
    dup2(null, STDERR_FILENO);
}

bool child_start(struct child *child, int64_t time_limit)
{
    *child = (struct child){.deadline = clock_now() + time_limit};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        child->start_error = errno;
        return false;
    }
    child->pid = fork_dependent();
    if (child->pid == 0) {
        close(ends[0]);
        redirect(ends[1]);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        return true;
    }
    child->fd = ends[0];
    if (child->pid < 0) {
        child->start_error = errno;
        close(ends[0]);
    }
    close(ends[1]);
    return false;
}

/* False when the time ran out first. */
static bool read_to_end(struct child *child)
{
    while (child->output.count < MOST_OUTPUT) {
        int64_t left = child->deadline - clock_now();
        struct pollfd watch = {child->fd, POLLIN, 0};
        int ready = poll(&watch, 1, left > 0 ? left / MILLISECOND + 1 : 0);
        if (ready == 0)
            return false;
        if (ready < 0 && errno == EINTR)
            continue;
        char piece[4096];
        ssize_t got = read(child->fd, piece, sizeof piece);
        if (got > 0)
            buffer_append(&child->output, piece, got);
        else if (got == 0 || errno != EINTR)
            return true;
    }
    return false;
}

/* Never waits without a limit: a process can hang in a driver even as it exits. */
static bool reap(struct child *child, int64_t patience)
{
    int64_t deadline = clock_now() + patience;
    for (int64_t nap = 20 * MICROSECOND;; nap += nap / 2) {
        int status = 0;
        if (waitpid(child->pid, &status, WNOHANG) != 0) {
            child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
            child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            return true;
        }
        if (clock_now() > deadline)
            return false;
        struct timespec span = clock_timespec(nap);
        nanosleep(&span, NULL);
    }
}

void child_finish(struct child *child)
{
    buffer_append(&child->output, "", 0);
    if (child->start_error)
        return;
    child->timed_out = !read_to_end(child);
    close(child->fd);
    if (child->timed_out || !reap(child, SECOND)) {
        kill(child->pid, SIGKILL);
        reap(child, 100 * MILLISECOND);
    }
    if (child->status == CANNOT_EXECUTE)
        child->start_error = strtol(child->output.items, NULL, 10);
}

void child_start_program(struct child *child, const char *const *arguments, const char *setting,
                         int64_t time_limit)
{
    if (child_start(child, time_limit)) {
        /* Whoever is profiling cprof has no business in a probe. */
        unsetenv("CUDA_INJECTION64_PATH");
        unsetenv("NVTX_INJECTION64_PATH");
        if (setting)
            putenv((char *)setting);
        execvp(arguments[0], (char *const *)arguments);
        dprintf(STDOUT_FILENO, "%d", errno);
        _exit(CANNOT_EXECUTE);
    }
}

char *child_describe_end(const struct child *child)
{
    if (child->start_error == EAGAIN)
        return xstrdup("could not start, as the limit on processes is reached");
    if (child->start_error)
        return text_format("could not start (%s)", strerror(child->start_error));
    if (child->timed_out)
        return xstrdup("did not answer in time");
    if (child->signal == SIGSYS)
        return xstrdup("was killed by seccomp");
    if (child->signal)
        return text_format("crashed (%s)", strsignal(child->signal));
    return text_format("exited with status %d", child->status);
}

/* Facts travel as strings that each end with a NUL: id, status, evidence, remedy, then names and values up
 * to an empty name. */
static void put(buffer *to, const char *text)
{
    buffer_append(to, text, strlen(text) + 1);
}

static const char *take(const buffer *from, size_t *offset)
{
    if (*offset >= from->count)
        return "";
    const char *text = from->items + *offset;
    *offset += strlen(text) + 1;
    return text;
}

void child_exit_with_facts(const fact_list *facts)
{
    buffer message = {0};
    array_each (fact, facts) {
        put(&message, fact->id);
        put(&message, (char[]){'0' + fact->status, '\0'});
        put(&message, fact->evidence);
        put(&message, fact->remedy);
        array_each (value, &fact->values) {
            put(&message, value->name);
            put(&message, value->text);
        }
        put(&message, "");
    }
    _exit(file_write_all(STDOUT_FILENO, message.items, message.count) < 0);
}

bool child_collect_facts(struct child *child, fact_list *facts)
{
    child_finish(child);
    const buffer *message = &child->output;
    for (size_t at = 0; child_succeeded(child) && at < message->count;) {
        const char *id = take(message, &at);
        enum fact_status status = *take(message, &at) & 3;
        struct fact *fact = facts_add(facts, id, status, "%s", take(message, &at));
        fact_advise(fact, "%s", take(message, &at));
        for (const char *name; *(name = take(message, &at));)
            fact_set_text(fact, name, take(message, &at));
    }
    array_free(&child->output);
    return child_succeeded(child);
}

int child_try(int (*attempt)(void))
{
    struct child child;
    if (child_start(&child, 2 * SECOND))
        _exit(attempt());
    child_finish(&child);
    array_free(&child.output);
    if (child.start_error)
        return child.start_error == EAGAIN ? CALL_UNTRIED : child.start_error;
    return child.timed_out ? ETIMEDOUT : child.signal ? CALL_KILLED : child.status;
}

pid_t child_start_subject(void (*step)(void))
{
    pid_t pid = fork_dependent();
    if (pid != 0)
        return pid;
    for (;;)
        step();
}

void child_stop_subject(pid_t subject)
{
    if (subject <= 0)
        return;
    kill(subject, SIGKILL);
    for (int status = 0; waitpid(subject, &status, 0) == subject && WIFSTOPPED(status);)
        continue;
}
