#include "tests/doubles/libraries/libraries.h"

int cudnnBackendExecute(long handle, long plan, long pack)
{
    launch("convolve", 30);
    return handle + 2 * plan + 3 * pack;
}

int cudnnBatchNormalizationForwardInference(long a, long b, long c, long d, long e, long f, long g, long h,
                                            long i, long j, long k, long l, long m, double epsilon)
{
    launch("normalise", 10);
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + 12 * l +
           13 * m + (long)(14 * epsilon);
}
