/* Where things go under a prefix, and the link bin/cprof. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct prefix {
    char *bin, *lib;
    char *folder;  /* lib/cprof-VERSION */
    char *program; /* lib/cprof-VERSION/bin/cprof */
    char *command; /* bin/cprof */
};

/* A path as the user typed it, made absolute. Expands ~, which shells leave alone after "=". */
char *prefix_resolve(const char *typed, struct error *error);
struct prefix prefix_at(const char *root);
void prefix_free(struct prefix *prefix);

/* Whether bin/cprof is absent, or a link of the kind that prefix_link() makes. */
bool prefix_command_is_ours(const struct prefix *prefix);
/* Makes at `path`, in bin, a link to the program of a folder in lib. Returns 0, or -1 with errno set. */
int prefix_link(const struct prefix *prefix, const char *folder, const char *path);
/* Whether bin/cprof leads to the program of that folder. */
bool prefix_links_to(const struct prefix *prefix, const char *folder);
/* Prints what to type so that the command `cprof` is the one in this prefix. */
void prefix_explain_path(const struct prefix *prefix);
