/* Calls NVIDIA's libraries as PyTorch does: through the loader, from a library that was opened locally. */
#include "tests/doubles/libraries/libraries.h"

static int squares(int count)
{
    return count * (count + 1) * (2 * count + 1) / 6;
}

int framework_step(void)
{
    return (cudnnBackendExecute(1, 2, 3) != squares(3)) +
           (cudnnBatchNormalizationForwardInference(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14.0) !=
            squares(14)) +
           (cublasGemmStridedBatchedEx(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
                                       21, 22, 23) != squares(23));
}

int framework_all_reduce(size_t bytes)
{
    static bool joined;
    joined = joined || !ncclCommInitRank();
    return ncclAllReduce(bytes);
}
