/* How to get from the registers at one instruction to those of its caller, in a form that is quick to apply.
 */
#pragma once

#include "runtime/supervisor/stacks/machine.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
    BASE_FRAME = WIRE_REGISTERS, /* DWARF's canonical frame address: the caller's stack pointer */
    BASE_ZERO,
    BASE_UNKNOWN,
};

/* `base + offset`, or with `loads` the word stored there plus `after`. */
struct formula {
    uint8_t base; /* a register, or one of the above */
    bool loads;
    int16_t after;
    int32_t offset;
};

enum rule_kind {
    RULE_NONE,
    RULE_CALL,
    RULE_SIGNAL,    /* the "caller" was interrupted, so its address is no return address */
    RULE_OUTERMOST, /* there is no caller */
};

struct rule {
    enum rule_kind kind;
    struct formula frame, restored[RESTORED_COUNT];
};

/* False when no entry covers the address. One that does may still give RULE_NONE. */
bool rule_from_cfi(struct rule *rule, Dwarf_CFI *cfi, uint64_t address);
/* For a C library or a vdso whose return from a signal handler has no entry. */
struct rule rule_for_sigreturn(void);
struct rule rule_for_frame_pointer(void);

/* Registers, and the copy of the stack that they are unwound over. */
struct cursor {
    uint64_t registers[WIRE_REGISTERS];
    const unsigned char *stack;
    uint64_t stack_start, stack_size;
};

/* Moves the cursor to the caller; false, leaving it alone, when the copy does not reach that far. */
bool rule_apply(const struct rule *rule, struct cursor *cursor);
