/* The libc functions that the agent's wrappers stand in front of. */
#pragma once

#include <dlfcn.h>

/* At file scope, REAL(wait4) defines real_wait4(), which returns libc's wait4. It is looked up as the agent
 * loads, because dlsym is unsafe in a signal handler or after vfork, or at first use if that comes sooner. */
#define REAL(name)                                             \
    static __typeof__(name) *real_##name(void)                 \
    {                                                          \
        static void *address;                                  \
        if (!address)                                          \
            address = dlsym(RTLD_NEXT, #name);                 \
        return address;                                        \
    }                                                          \
    __attribute__((constructor)) static void find_##name(void) \
    {                                                          \
        real_##name();                                         \
    }
