/* Jobs that a careless sampler would harm: unharmed SCENARIO. Each prints what it noticed, which must be the
 * same with and without cprof, and ends with some work in afterwards(). */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* NOLINTNEXTLINE(clang-diagnostic-unknown-attributes) */
#define APART __attribute__((noinline, noclone))

static volatile unsigned sink;
static volatile sig_atomic_t signals_seen;

static double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void count_to(int limit)
{
    for (int i = 0; i < limit; i++)
        sink = sink * 31 + i;
}

/* Reading a CPU clock all the time would dodge a busy kernel's ticks (docs/cpu.md). */
static inline __attribute__((always_inline)) void work(double seconds)
{
    double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (seconds > 0) {
        for (double until = read_clock(CLOCK_MONOTONIC) + seconds; read_clock(CLOCK_MONOTONIC) < until;)
            count_to(100000);
        seconds = end - read_clock(CLOCK_THREAD_CPUTIME_ID);
    }
}

static APART void afterwards(void)
{
    work(0.2);
}

static APART void *elsewhere(void *unused)
{
    work(0.1);
    return unused;
}

static void note_signal(int number)
{
    (void)number;
    signals_seen++;
}

static void waits(void)
{
    const struct timespec moment = {0, 50000};
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    int noticed[5] = {0};
    for (int i = 0; i < 2000; i++) {
        count_to(50000);
        int kind = i % 5;
        noticed[kind] += kind == 0   ? poll(NULL, 0, i % 20 == 0) != 0
                         : kind == 1 ? ppoll(NULL, 0, &moment, &none) != 0
                         : kind == 2 ? sigtimedwait(&all, NULL, &moment) != -1 || errno != EAGAIN
                         : kind == 3 ? select(0, NULL, NULL, NULL, &(struct timeval){0, 50}) != 0
                                     : nanosleep(&moment, NULL) != 0;
    }
    printf("poll %d, ppoll %d, sigtimedwait %d, select %d, nanosleep %d\n", noticed[0], noticed[1],
           noticed[2], noticed[3], noticed[4]);
}

/* The job's own signals must still end its waits. */
static void interrupted(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 3000}, {0, 3000}}, NULL);
    int ended = 0;
    for (int i = 0; i < 60; i++) {
        count_to(500000);
        ended += (i % 3 == 0   ? poll(NULL, 0, 5000)
                  : i % 3 == 1 ? usleep(900000)
                               : pause()) < 0 &&
                 errno == EINTR;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("ended %d, blocked %d\n", ended, sigismember(&mask, SIGURG));
}

static void blocks(void)
{
    const struct timespec moment = {0, 50000};
    sigset_t none, all, pending;
    sigemptyset(&none);
    sigfillset(&all);
    int noticed = 0;
    for (int i = 0; i < 12; i++) {
        work(0.003);
        (i % 2 ? sigprocmask : pthread_sigmask)(i % 4 < 2 ? SIG_BLOCK : SIG_SETMASK, &all, NULL);
        work(0.015);
        sigpending(&pending);
        noticed += sigismember(&pending, SIGURG);
        noticed += i < 6 ? ppoll(NULL, 0, &moment, &none) != 0 : sigtimedwait(&all, NULL, &moment) > 0;
        pthread_sigmask(i % 3 ? SIG_SETMASK : SIG_UNBLOCK, i % 3 ? &none : &all, NULL);
    }
    printf("noticed %d\n", noticed);
}

static void resets(void)
{
    int changed = 0;
    for (int number = 1; number < 32; number++) {
        struct sigaction old = {0};
        sigaction(number, NULL, &old);
        changed += old.sa_handler != SIG_DFL && old.sa_handler != SIG_IGN;
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        changed += signal(number, SIG_DFL) != SIG_DFL && number != SIGKILL && number != SIGSTOP;
    }
    printf("not the default: %d\n", changed);
}

static void resets_directly(void)
{
    const long default_action[4] = {0};
    for (int number = 1; number < 32; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, 8);
    work(0.8);
    puts("alive");
}

static void takes(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, elsewhere, NULL);
    work(0.03);
    struct sigaction old;
    sigaction(SIGURG, &(struct sigaction){.sa_handler = note_signal}, &old);
    work(0.3);
    pthread_join(thread, NULL);
    raise(SIGURG);
    printf("was default %d, signals %d\n", old.sa_handler == SIG_DFL, signals_seen);
}

static void closes(void)
{
    int were_open = 0;
    for (int fd = 3; fd < 1024; fd++)
        were_open += close(fd) == 0;
    printf("closed %d, next %d\n", were_open, open("/dev/null", O_RDONLY));
}

static int succeeds(pid_t child)
{
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static void *fork_some(void *successes)
{
    for (int i = 0; i < 10; i++) {
        count_to(500000);
        pid_t child = fork();
        if (child == 0) {
            if (i == 0)
                elsewhere(NULL);
            _exit(0);
        }
        *(int *)successes += succeeds(child);
    }
    return NULL;
}

static void forks(void)
{
    pthread_t threads[3];
    int successes[3] = {0};
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, fork_some, &successes[i]);
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
        printf("%d\n", successes[i]);
    }
}

/* As Python's subprocess does, the child changes its signals while it shares its parent's memory. */
static void vforks(void)
{
    sigset_t all;
    sigfillset(&all);
    /* NOLINTBEGIN(clang-analyzer-unix.Vfork) */
    pid_t child = vfork();
    if (child == 0) {
        signal(SIGURG, SIG_IGN);
        sigprocmask(SIG_SETMASK, &all, NULL);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-unix.Vfork) */
    printf("%d\n", succeeds(child));
}

static void *briefly(void *argument)
{
    count_to(20000);
    if ((size_t)argument % 2)
        pthread_exit(argument);
    return argument;
}

static void threads(void)
{
    size_t sum = 0;
    for (size_t first = 0; first < 3000; first += 20) {
        pthread_t batch[20];
        for (size_t i = 0; i < 20; i++)
            if (pthread_create(&batch[i], NULL, briefly, (void *)(first + i)) != 0)
                exit(1);
        for (size_t i = 0; i < 20; i++) {
            void *result;
            pthread_join(batch[i], &result);
            sum += (size_t)result;
        }
    }
    /* Under a low `ulimit -i`, this fails if the sampler's timers outlived their threads. */
    timer_t timer;
    printf("sum %zu, timer %d\n", sum, timer_create(CLOCK_MONOTONIC, NULL, &timer));
}

static void processes(void)
{
    int successes = 0;
    for (int first = 0; first < 1000; first += 10) {
        pid_t batch[10];
        for (int i = 0; i < 10; i++)
            if (!(batch[i] = fork()))
                _exit(i ? 0 : execl("/bin/true", "true", NULL));
        for (int i = 0; i < 10; i++)
            successes += succeeds(batch[i]);
    }
    printf("%d\n", successes);
}

static void run_elsewhere(void)
{
    elsewhere(NULL);
}

/* The page above this stack cannot be read. */
static void coroutine(void)
{
    const size_t size = 128 << 10;
    char *stack = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack, size, PROT_READ | PROT_WRITE);
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    callee.uc_link = &caller;
    makecontext(&callee, run_elsewhere, 0);
    printf("%d\n", swapcontext(&caller, &callee));
}

static void small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, sysconf(_SC_THREAD_STACK_MIN) + (16 << 10));
    printf("%d\n", pthread_create(&thread, &attributes, elsewhere, NULL) ?: pthread_join(thread, NULL));
}

static void *exec_self(void *unused)
{
    work(0.05);
    execl("/proc/self/exe", "unharmed", "small-stack", NULL);
    return unused;
}

static void exec_from_thread(void)
{
    pthread_t thread;
    work(0.3);
    pthread_create(&thread, NULL, exec_self, NULL);
    pthread_join(thread, NULL);
}

static void *deafly(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int i = 0; i < 8; i++)
        elsewhere(NULL);
    return unused;
}

static void deaf_thread(void)
{
    pthread_t thread;
    printf("%d\n", pthread_create(&thread, NULL, deafly, NULL) ?: pthread_join(thread, NULL));
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"waits", waits},
        {"interrupted", interrupted},
        {"blocks", blocks},
        {"resets", resets},
        {"resets-directly", resets_directly},
        {"takes", takes},
        {"closes", closes},
        {"forks", forks},
        {"vforks", vforks},
        {"threads", threads},
        {"processes", processes},
        {"coroutine", coroutine},
        {"small-stack", small_stack},
        {"exec-from-thread", exec_from_thread},
        {"deaf-thread", deaf_thread},
    };
    for (size_t i = 0; count == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(arguments[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            afterwards();
            return 0;
        }
    }
    fputs("usage: unharmed SCENARIO\n", stderr);
    return 2;
}
