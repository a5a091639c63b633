/* A job that does what its arguments say, each one VERB or VERB:VALUE. */
#include "runtime/wire/wire.h"

#include <inttypes.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void push(const char *name)
{
    nvtxRangePushA(name);
}

static void pop(const char *unused)
{
    (void)unused;
    nvtxRangePop();
}

static void mark(const char *name)
{
    nvtxMarkA(name);
}

static void say(const char *text)
{
    puts(text);
    fflush(stdout);
}

static void say_pid(const char *unused)
{
    (void)unused;
    printf("%d\n", getpid());
    fflush(stdout);
}

static void hear(const char *unused)
{
    (void)unused;
    for (int letter = 0; letter != '\n' && letter != EOF;)
        letter = getchar();
}

static void rest(const char *seconds)
{
    for (int64_t end = now() + (int64_t)(strtod(seconds, NULL) * 1e9); now() < end;)
        usleep(1000);
}

/* COUNT[,PER_SECOND] ranges, whose names `format` makes from their numbers. */
static void many(const char *amount, const char *format)
{
    char *rate, name[64] = "flood";
    int64_t count = strtoll(amount, &rate, 10), start = now();
    double period = *rate ? 1e9 / strtod(rate + 1, NULL) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (format)
            snprintf(name, sizeof name, format, i, (uint64_t)i * 0x9e3779b97f4a7c15);
        nvtxRangePushA(name);
        nvtxRangePop();
        while (period && (period > 1e5 || i % 256 == 0) && (double)(now() - start) < (double)i * period)
            usleep(200);
    }
}

static void flood(const char *amount)
{
    many(amount, NULL);
}

static void unique(const char *amount)
{
    many(amount, "unique %" PRId64 " %" PRIx64);
}

static void raise_signal(const char *number)
{
    raise((int)strtol(number, NULL, 10));
}

static void exit_at_once(const char *code)
{
    _exit((int)strtol(code, NULL, 10));
}

static void tell_signal(int number)
{
    char line[] = {'g', 'o', 't', ' ', '0' + number / 10, '0' + number % 10, '\n'};
    if (write(STDOUT_FILENO, line, sizeof line) < 0)
        _exit(1);
}

static void handle(const char *number)
{
    signal((int)strtol(number, NULL, 10), tell_signal);
}

/* Random bytes over the head of cprof's pool and its first chunks. */
static void scribble(const char *seed)
{
    char line[512];
    unsigned char *pool = NULL;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, WIRE_POOL_NAME))
            pool = (unsigned char *)strtoull(line, NULL, 16);
    if (!pool)
        exit(3);
    fclose(maps);
    srandom(strtoul(seed, NULL, 10));
    for (int burst = 0; burst < 8; burst++) {
        unsigned char *at = pool + (burst ? random() % (WIRE_HEADER_SIZE + 4 * WIRE_TRACE_CHUNK_SIZE) : 0);
        for (long left = 8 + random() % 8192; left--;)
            *at++ = random();
    }
}

static const struct {
    const char *name;
    void (*act)(const char *value);
} verbs[] = {{"push", push},          {"pop", pop},
             {"mark", mark},          {"say", say},
             {"pid", say_pid},        {"hear", hear},
             {"rest", rest},          {"flood", flood},
             {"unique", unique},      {"raise", raise_signal},
             {"_exit", exit_at_once}, {"handle", handle},
             {"scribble", scribble},  {0}};

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        char *value = strdup(arguments[i]), *name = strsep(&value, ":");
        int verb = 0;
        while (verbs[verb].name && strcmp(verbs[verb].name, name) != 0)
            verb++;
        if (!verbs[verb].name)
            return fprintf(stderr, "act: no verb %s\n", name), 2;
        verbs[verb].act(value);
        free(name);
    }
    return 0;
}
