/* Runs whatever could crash, hang or be killed by a filter in a child, with a time limit. */
#pragma once

#include "base/text.h"
#include "probes/fact.h"

#include <sys/types.h>

struct child {
    pid_t pid;
    int fd;
    int64_t deadline;
    /* How it went, after child_finish. */
    buffer output; /* the caller frees it */
    int start_error, status, signal;
    bool timed_out;
};

/* Forks. Returns true in the child, whose standard output the parent collects, and which must end with
 * _exit. The child dies with its parent. */
bool child_start(struct child *child, int64_t time_limit);
void child_finish(struct child *child);
/* `setting` is a NAME=VALUE for the program's environment, or NULL. */
void child_start_program(struct child *child, const char *const *arguments, const char *setting,
                         int64_t time_limit);
/* For a child that did not exit with 0: "crashed (Segmentation fault)" and the like. */
char *child_describe_end(const struct child *child);

static inline bool child_succeeded(const struct child *child)
{
    return !child->start_error && !child->timed_out && !child->signal && !child->status;
}

/* Ends a child, sending its parent some facts. */
void child_exit_with_facts(const fact_list *facts) __attribute__((noreturn));
/* Finishes such a child and appends its facts. False when it did not get to send them. */
bool child_collect_facts(struct child *child, fact_list *facts);

enum {
    CALL_KILLED = -1,
    CALL_UNTRIED = -2, /* no process could be started to try it */
};

/* Runs `attempt`, which returns 0 or an errno, in a child. Returns that, or one of the above. */
int child_try(int (*attempt)(void));

/* Whether a fork has failed since the last call, in this process or in a child of it. */
bool child_take_shortage(void);

/* A child to try things on. It calls `step` over and over until it is stopped. -1 when there can be none. */
pid_t child_start_subject(void (*step)(void));
void child_stop_subject(pid_t subject);
