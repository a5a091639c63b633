/* Runs of the GPU helper, several at a time, and what they printed. */
#pragma once

#include "probes/child.h"

struct trial {
    bool started;
    struct child child;
};

/* `words` are the helper's arguments; `setting` is a NAME=VALUE for its environment, or NULL. */
void trial_start(struct trial *trial, const char *const words[3], const char *setting, int64_t time_limit);
/* This and what follows accept a zeroed trial, which printed nothing. */
void trial_finish(struct trial *trial);
void trial_free(struct trial *trial);

/* The value on the last line with this name, or "". The caller frees it. */
char *trial_text(const struct trial *trial, const char *name);
int64_t trial_number(const struct trial *trial, const char *name);
bool trial_said(const struct trial *trial, const char *name);
/* "cuInit did not answer in time", "cuptiSubscribe gives CUPTI error 15", or NULL when all went well. */
char *trial_failure(const struct trial *trial);
