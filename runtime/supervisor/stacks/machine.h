/* What unwinding must know of the processor. Registers have DWARF's numbers. */
#pragma once

#include "runtime/wire/wire.h"

#include <elf.h>

#if defined(__x86_64__)

enum {
    MACHINE = EM_X86_64,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    RESTORED_COUNT = 7,
    MUSL_TID_OFFSET = 48, /* within a pthread_t */
    GLIBC_TID_OFFSET = 720,
};

/* What a caller's frame may be found from, the program counter last. */
#define RESTORED_REGISTERS                          \
    {                                               \
        3, REGISTER_FP, 12, 13, 14, 15, REGISTER_PC \
    }
/* Where the kernel keeps those, and the stack pointer, above the stack pointer of a returning handler. */
#define SIGNAL_FRAME_OFFSETS          \
    {                                 \
        128, 120, 72, 80, 88, 96, 168 \
    }
#define SIGNAL_FRAME_SP_OFFSET 160
/* mov $15, %rax; syscall */
#define SIGRETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define CODE_ADDRESS_MASK UINT64_MAX

#elif defined(__aarch64__)

enum {
    MACHINE = EM_AARCH64,
    REGISTER_FP = 29,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    RESTORED_COUNT = 4,
    MUSL_TID_OFFSET = 32,
    GLIBC_TID_OFFSET = 208,
};

#define RESTORED_REGISTERS               \
    {                                    \
        19, REGISTER_FP, 30, REGISTER_PC \
    }
#define SIGNAL_FRAME_OFFSETS \
    {                        \
        464, 544, 552, 568   \
    }
#define SIGNAL_FRAME_SP_OFFSET 560
/* mov x8, #139; svc #0 */
#define SIGRETURN_CODE "\x68\x11\x80\xd2\x01\x00\x00\xd4"
/* Pointer authentication signs return addresses in their top bits. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

#else
#error "cprof unwinds on x86-64 and aarch64"
#endif

_Static_assert(REGISTER_PC + 1 == WIRE_REGISTERS, "a sample holds every register up to the program counter");
