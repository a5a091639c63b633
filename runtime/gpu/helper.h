/* cprof-gpu does whatever needs libcuda, NVML or CUPTI outside the job, since the static CLI can load no
 * library. It is private to one build of cprof, so its subcommands are no interface. */
#pragma once

/* Each is given the arguments after its name, ending with NULL, and returns the exit status. */
int helper_libc(char **arguments);
int helper_try_driver(char **arguments);
int helper_try_nvml(char **arguments);
int helper_try_cupti(char **arguments);
int helper_try_switches(char **arguments);
int helper_try_counters(char **arguments);
int helper_metrics(char **arguments);
/* CUPTI_LIBRARY CHIP: lists what PM sampling would read on a chip, which needs no GPU. */
int helper_pm_metrics(char **arguments);
