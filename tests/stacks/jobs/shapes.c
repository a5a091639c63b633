/* Runs, for a moment each, under stacks that are hard to unwind. With an argument, only the first. */
#include "tests/stacks/jobs/burn.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOMENT 0.15

static NAMED void leaf(void)
{
    burn(MOMENT);
}

static NAMED void realigned(size_t size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *grown = alloca(size);
    aligned[0] = grown[0] = 0;
    leaf();
    grown[0] = aligned[0];
}

static NAMED int compare(const void *a, const void *b)
{
    leaf();
    return memcmp(a, b, 1);
}

static NAMED void through_libc(void)
{
    char pair[] = {2, 1};
    qsort(pair, 2, 1, compare);
}

static NAMED void handler(int number)
{
    (void)number;
    leaf();
}

static NAMED void interrupted(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
}

static NAMED void *in_thread(void *unused)
{
    leaf();
    return unused;
}

static NAMED void in_child(void)
{
    leaf();
    _exit(0);
}

static NAMED void too_deep(int levels)
{
    volatile char filling[4096];
    filling[0] = 0;
    if (levels)
        too_deep(levels - 1);
    else
        leaf();
    filling[1] = filling[0];
}

static NAMED void reading_clock(void)
{
    struct timespec time;
    for (struct allowance left = allow(MOMENT); lasts(&left);)
        for (int i = 0; i < 5000; i++)
            clock_gettime(CLOCK_MONOTONIC, &time);
}

/* A loop that counts its argument down, and has neither a file nor unwind entries. */
static NAMED void generating(void)
{
#ifdef __x86_64__
    static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
#else
    static const char loop[] = "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x04\x00\xf1\xe1\xff\xff\x54"
                               "\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6";
#endif
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    __builtin___clear_cache(code, code + sizeof loop);
    for (struct allowance left = allow(2 * MOMENT); lasts(&left);)
        ((void (*)(long))code)(1000000);
}

int main(int count, char **arguments)
{
    (void)arguments;
    realigned(count * 100);
    if (count > 1)
        return 0;
    generating();
    through_libc();
    interrupted();
    too_deep(40);
    reading_clock();
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (!fork())
        in_child();
    wait(NULL);
    return 0;
}
