/* Where NVIDIA's libraries may be on this machine. */
#pragma once

#include "probes/probe.h"

typedef ARRAY(char *) path_list;

/* Each appends real paths, the likeliest to be the job's first, and none twice. */
void search_cupti(path_list *found, const struct probe_context *context);
void search_cuda_runtime(path_list *found);
/* The libcuda files of forward-compatibility packages. */
void search_compat(path_list *found);
void search_pattern(path_list *found, const char *pattern);
void paths_free(path_list *paths);

/* What follows ".so." in a library's name, or "". */
const char *version_in_name(const char *file);
char *folder_of(const char *path);
