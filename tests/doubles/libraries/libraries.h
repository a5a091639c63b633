/* The few calls that the stand-in cuDNN, cuBLAS and NCCL have. Each launches a kernel. */
#pragma once

#include "tests/doubles/machine.h"

#include <stddef.h>

BEGIN_EXPORTS
/* These return the sum of their arguments, each times its place, so that a caller can tell that all arrived.
 */
int cudnnBackendExecute(long handle, long plan, long pack);
int cudnnBatchNormalizationForwardInference(long a, long b, long c, long d, long e, long f, long g, long h,
                                            long i, long j, long k, long l, long m, double epsilon);
int cublasGemmStridedBatchedEx(long a, int b, int c, int d, int e, int f, long g, long h, int i, int j,
                               long k, long l, int m, int n, long o, long p, long q, int r, int s, long t,
                               int u, int v, int w);
int ncclAllReduce(size_t bytes);
int ncclCommInitRank(void);

/* Returns 0 when every call got all its arguments. */
int framework_step(void);
int framework_all_reduce(size_t bytes);
END_EXPORTS

void launch(const char *kernel, unsigned microseconds);
