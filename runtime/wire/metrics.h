/* What `cprof-gpu metrics MODE FREQUENCY DEVICES CUPTI_PATHS` tells the supervisor: lines of fields with tabs
 * between them, on its standard output. It ends when its standard input does, so it never outlives cprof. */
#pragma once

/* DEVICE UUID SOURCE NAME UNIT START END THOUSANDTHS */
#define METRICS_SAMPLE "sample"
/* MODE PROBE REASON */
#define METRICS_REJECTED "rejected"
/* MODE REASON REMEDY. It comes once, when sampling has started. */
#define METRICS_DECISION "decision"
/* COUNT REASON */
#define METRICS_LOSS "loss"
/* Alone on the last line of a helper that ends as it should. Empty lines say that it is still alive. */
#define METRICS_END "end"

/* The REMEDY when DEVICES names a GPU that is not there. */
#define METRICS_WRONG_DEVICE "correct --gpu-metrics-device"
/* DEVICES, for every GPU that the job can see. */
#define METRICS_ALL_DEVICES "all"
