/* Per-thread CPU timers, and how often they really fire. */
#include "probes/child.h"
#include "probes/probe.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>

static volatile sig_atomic_t ticks;

static void count_tick(int number)
{
    (void)number;
    ticks++;
}

/* Spins until that many ticks have come in all, and returns the CPU time it took. It seldom reads the CPU
 * clock: each reading lets the scheduler switch between two ticks, and on a busy CPU they then all miss us.
 */
static int64_t spin_until(int wanted, int64_t most)
{
    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID), deadline = clock_now() + SECOND, spent = 0;
    while (ticks < wanted && spent < most && clock_now() < deadline) {
        for (int64_t until = clock_now() + most / 4; ticks < wanted && clock_now() < until;)
            continue;
        spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    }
    return spent;
}

/* CPU timers are checked on the kernel's tick, which is the resolution of the coarse clock. */
static int kernel_tick_rate(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec >= MILLISECOND ? (SECOND + tick.tv_nsec / 2) / tick.tv_nsec : 100;
}

void probe_timers(fact_list *facts, const struct probe_context *context)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGURG, count_tick);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG};
    event._sigev_un._tid = syscall(SYS_gettid);
    timer_t timer;
    struct itimerspec period = {{0, MILLISECOND}, {0, MILLISECOND}};
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) < 0) {
        bool full = errno == EAGAIN;
        struct fact *fact = probe_call_failed(facts, context, "cpu-timers", "timer_create", errno);
        if (full)
            fact_advise(fact, "raise the limit on pending signals: ulimit -i 4096");
        return;
    }
    if (timer_settime(timer, 0, &period, NULL) < 0) {
        probe_call_failed(facts, context, "cpu-timers", "timer_settime", errno);
        return;
    }
    /* Silence proves nothing if we hardly ran. Should timers fail after all, the watchdog notices. */
    if (spin_until(1, 200 * MILLISECOND) >= 50 * MILLISECOND && !ticks) {
        facts_add(facts, "cpu-timers", FACT_ABSENT, "a thread CPU timer was set, and never fired");
        return;
    }
    int rate = kernel_tick_rate();
    bool is_measured = ticks && !context->options->before_job;
    if (is_measured) {
        int before = ticks;
        int64_t spent = spin_until(before + 8, 80 * MILLISECOND);
        if (ticks > before && spent > 0)
            rate = MIN(rate, ((ticks - before) * SECOND / spent + 5) / 10 * 10);
    }
    struct fact *fact =
        facts_add(facts, "cpu-timers", FACT_OK, "thread CPU timers fire, up to %s%d times a second",
                  is_measured ? "a measured " : "", rate);
    fact_set_number(fact, "tick_rate", kernel_tick_rate());
}
