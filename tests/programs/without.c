/* Runs a command with system calls taken away: without SYSCALL[=ERRNO|kill],... -- COMMAND...
 * ERRNO is a name such as ENOSYS; the default is EPERM. */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static uint32_t action_named(const char *name)
{
    for (int number = 1; name && number < 134; number++)
        if (strerrorname_np(number) && strcmp(strerrorname_np(number), name) == 0)
            return SCMP_ACT_ERRNO(number);
    return !name ? SCMP_ACT_ERRNO(EPERM) : strcmp(name, "kill") == 0 ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ALLOW;
}

int main(int count, char **arguments)
{
    if (count < 4 || strcmp(arguments[2], "--") != 0) {
        fputs("usage: without SYSCALL[=ERRNO|kill],... -- COMMAND...\n", stderr);
        return 2;
    }
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (char *rest = arguments[1], *rule; (rule = strsep(&rest, ","));) {
        const char *call = strsep(&rule, "=");
        if (seccomp_rule_add(filter, action_named(rule), seccomp_syscall_resolve_name(call), 0) < 0) {
            fprintf(stderr, "without: bad rule for %s\n", call);
            return 2;
        }
    }
    if (seccomp_load(filter) == 0)
        execvp(arguments[3], arguments + 3);
    perror("without");
    return 2;
}
