/* Keeps a thread's timer off while the thread blocks the signal. A tick left pending would interrupt its next
 * ppoll, or turn up in sigtimedwait. The timer stops first, so that a last tick is delivered in time. */
#include "runtime/agent/real.h"
#include "runtime/agent/sampler/sampled.h"

/* The job may still call these. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

REAL(pthread_sigmask)
REAL(sigprocmask)
REAL(sigblock)
REAL(sigsetmask)
REAL(sighold)
REAL(sigrelse)

void mask_follow(void)
{
    sigset_t now;
    if (sampled_self && !sampled_self->armed && real_pthread_sigmask()(SIG_BLOCK, NULL, &now) == 0 &&
        !sigismember(&now, TICK_SIGNAL))
        threads_arm();
}

static int change(__typeof__(sigprocmask) *real, int how, const sigset_t *set, sigset_t *old)
{
    bool listed = set && sigismember(set, TICK_SIGNAL);
    bool blocks = listed && how != SIG_UNBLOCK;
    bool unblocks = listed ? how == SIG_UNBLOCK : set && how == SIG_SETMASK;
    if (blocks)
        threads_disarm();
    int result = real(how, set, old);
    if (result != 0)
        mask_follow();
    else if (unblocks)
        threads_arm();
    return result;
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change(real_pthread_sigmask(), how, set, old);
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change(real_sigprocmask(), how, set, old);
}

static int change_the_old_way(int (*real)(int), int argument)
{
    threads_disarm();
    int result = real(argument);
    mask_follow();
    return result;
}

EXPORT int sigblock(int mask)
{
    return change_the_old_way(real_sigblock(), mask);
}

EXPORT int sigsetmask(int mask)
{
    return change_the_old_way(real_sigsetmask(), mask);
}

EXPORT int sighold(int number)
{
    return change_the_old_way(real_sighold(), number);
}

EXPORT int sigrelse(int number)
{
    return change_the_old_way(real_sigrelse(), number);
}
