/* The installer's entry point. A download that stops inside the program would die of SIGBUS or SIGSEGV
 * before main() could verify anything, so this, which guard.ld puts in the file's first page, looks for
 * the program's last byte before libc starts. */
#include <asm/errno.h>
#include <asm/unistd.h>

    .section .guard, "ax"
    .globl guard
guard:
    /* A system call reports a page beyond the end of the file, where a load would fault. */
    mov $__NR_access, %eax
    lea guard_last_byte(%rip), %rdi
    xor %esi, %esi
    syscall
    cmp $-EFAULT, %rax
    je incomplete
    cmpb $0, (%rdi)
    jne _start

incomplete:
    mov $__NR_write, %eax
    mov $2, %edi
    lea message(%rip), %rsi
    mov $message_end - message, %edx
    syscall
    mov $__NR_exit_group, %eax
    mov $1, %edi
    syscall

message:
    .ascii "install.run: this file is incomplete (its end is missing); download it again\n"
message_end:

    .section .note.GNU-stack, "", @progbits
