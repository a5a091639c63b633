/* Puts this installation of cprof on another machine, unless it is there. */
#pragma once

#include "cli/remote/ssh.h"

/* All of these are the other machine's. */
struct deployment {
    char *host_name;
    char *program;
    char *run; /* a new folder for one run */
};

/* On failure too, `run` may be set, and is then the caller's to remove. */
int deploy(const struct ssh *ssh, struct deployment *deployment, struct error *error);
void deployment_free(struct deployment *deployment);
