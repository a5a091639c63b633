/* The installer's entry point on aarch64: see guard-x86_64.S. x0 belongs to _start. */
#include <asm/errno.h>
#include <asm/unistd.h>

    .section .guard, "ax"
    .globl guard
guard:
    mov x9, x0
    mov x8, __NR_faccessat
    adrp x1, guard_last_byte
    add x1, x1, :lo12:guard_last_byte
    mov x2, 0
    svc 0
    cmn x0, EFAULT
    b.eq incomplete
    ldrb w1, [x1]
    cbz w1, incomplete
    mov x0, x9
    b _start

incomplete:
    mov x8, __NR_write
    mov x0, 2
    adr x1, message
    mov x2, message_end - message
    svc 0
    mov x8, __NR_exit_group
    mov x0, 1
    svc 0

message:
    .ascii "install.run: this file is incomplete (its end is missing); download it again\n"
message_end:

    .section .note.GNU-stack, "", @progbits
