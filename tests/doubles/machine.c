#include "tests/doubles/machine.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

long setting_number(const char *name, long otherwise)
{
    const char *value = setting(name, NULL);
    return value ? strtol(value, NULL, 0) : otherwise;
}

bool setting_is(const char *name, const char *value)
{
    return text_equal(setting(name, ""), value);
}

void misbehave(const char *function)
{
    if (setting_is("DOUBLE_CRASH", function)) {
        /* As a real fault does, even on a thread that blocks signals. */
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        raise(SIGSEGV);
    }
    while (setting_is("DOUBLE_HANG", function))
        pause();
}

static int version_setting(const char *name, const char *otherwise, int major_unit, int minor_unit)
{
    char *rest;
    long major = strtol(setting(name, otherwise), &rest, 10);
    return major * major_unit + (*rest == '.' ? strtol(rest + 1, NULL, 10) * minor_unit : 0);
}

int machine_cuda_version(void)
{
    return version_setting("DOUBLE_CUDA", "13.0", 1000, 10);
}

int machine_architecture(void)
{
    return version_setting("DOUBLE_ARCH", "9.0", 10, 1);
}

const char *machine_gpu_name(void)
{
    return setting("DOUBLE_GPU", "NVIDIA H100 80GB HBM3");
}

int machine_gpu_count(void)
{
    long count = setting_number("DOUBLE_GPUS", 1);
    return count < MAX_GPUS ? count : MAX_GPUS;
}

void machine_uuid(int gpu, unsigned char uuid[16])
{
    memset(uuid, 0xd0 + gpu, 16);
}

void machine_uuid_text(int gpu, char text[41])
{
    memcpy(text, "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", 41);
    for (char *at = text; (at = strchr(at, 'x')); at += 2) {
        at[0] = 'd';
        at[1] = "0123456789abcdef"[gpu % MAX_GPUS];
    }
}

static int gpu_named(const char *word)
{
    for (int gpu = 0; gpu < machine_gpu_count(); gpu++) {
        char uuid[41];
        machine_uuid_text(gpu, uuid);
        if (word[0] == 'G' ? text_starts(uuid, word) : strtol(word, NULL, 10) == gpu)
            return gpu;
    }
    return -1;
}

int machine_visible_gpus(int gpus[MAX_GPUS])
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    int count = 0;
    if (!list) {
        for (; count < machine_gpu_count(); count++)
            gpus[count] = count;
        return count;
    }
    auto_free char *copy = xstrdup(list);
    for (char *rest = copy, *word; count < MAX_GPUS && (word = strsep(&rest, ",")); count++)
        if (!*word || (gpus[count] = gpu_named(word)) < 0)
            break;
    return count;
}

void sleep_until(int64_t unix_time)
{
    struct timespec until = clock_timespec(unix_time);
    while (clock_read(CLOCK_REALTIME) < unix_time &&
           clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}
