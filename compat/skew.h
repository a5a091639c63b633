/* Verdicts on how five things fit: the kernel module, the libcuda that loads, the runtime, each CUPTI, and
 * the GPU's architecture. Each function appends to `verdicts`, and may read those before it. */
#pragma once

#include "probes/fact.h"

/* cuda-driver and cuda-compat. */
void judge_driver(fact_list *verdicts, const fact_list *facts);
/* cuda-versions, pytorch-cuda and python-version. */
void judge_runtimes(fact_list *verdicts, const fact_list *facts);
/* cupti, with "paths" and a "rejected" for each library that does not fit; pm-sampling, with "path"; and
 * gpu-switches. */
void judge_cuptis(fact_list *verdicts, const fact_list *facts);

/* The command that puts an unused compat folder to use, where that would help a runtime; otherwise NULL. */
char *compat_cure(const fact_list *facts, int runtime);
