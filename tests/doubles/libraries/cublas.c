#include "tests/doubles/libraries/libraries.h"

int cublasGemmStridedBatchedEx(long a, int b, int c, int d, int e, int f, long g, long h, int i, int j,
                               long k, long l, int m, int n, long o, long p, long q, int r, int s, long t,
                               int u, int v, int w)
{
    const long arguments[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w};
    long sum = 0;
    for (size_t place = 0; place < sizeof arguments / sizeof *arguments; place++)
        sum += (place + 1) * arguments[place];
    launch("gemm", 20);
    return sum;
}
