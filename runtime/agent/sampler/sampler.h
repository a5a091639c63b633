/* Samples each thread's stacks as it uses the CPU. A sleeping thread is never signalled. */
#pragma once

/* On the main thread, with main's arguments, which lie at the top of its stack. */
void sampler_start(char **arguments);
/* In a forked child, once it has rejoined the pool. */
void sampler_after_fork(void);
