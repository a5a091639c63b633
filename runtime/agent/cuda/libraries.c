/* The main calls of cuDNN and cuBLAS, interposed and shown as ranges when the user asks for them. A library
 * that is linked statically or reached through dlsym is not seen. */
#include "runtime/agent/cuda/locate.h"
#include "runtime/agent/notice.h"
#include "runtime/agent/stream.h"

#include <stdlib.h>

/* Every one of these functions returns an int, and takes at most 30 integers or pointers and 2 doubles. On
 * both ABIs each argument has a register or stack slot of its own, so one signature passes them all on. */
#define SIX(each, p) each(p##0), each(p##1), each(p##2), each(p##3), each(p##4), each(p##5)
#define WORDS(each) SIX(each, a), SIX(each, b), SIX(each, c), SIX(each, d), SIX(each, e)
#define DECLARED(name) uintptr_t name
#define PASSED(name) name
#define PARAMETERS WORDS(DECLARED), double x, double y
#define ARGUMENTS WORDS(PASSED), x, y

typedef int library_call(PARAMETERS);

enum {
    NOT_INITIALISED = 1, /* as cuBLAS and cuDNN 8 say it */
};

struct library {
    const char *domain, *decision, *file;
    enum wire_cuda_option option;
    atomic_flag noticed;
};

static struct library cudnn = {"cuDNN", "cudnn-trace", "/libcudnn", WIRE_CUDA_CUDNN, ATOMIC_FLAG_INIT};
static struct library cublas = {"cuBLAS", "cublas-trace", "/libcublas", WIRE_CUDA_CUBLAS, ATOMIC_FLAG_INIT};

/* A process can hold two releases of a library, so the real function depends on who calls. */
struct site {
    const void *caller;
    library_call *real;
    struct site *next;
};

struct function {
    struct library *library;
    const char *name;
    struct site *_Atomic sites;
};

static library_call *find_real(struct function *function, const void *caller)
{
    for (const struct site *site = function->sites; site; site = site->next)
        if (site->caller == caller)
            return site->real;
    library_call *real = locate_function(caller, function->name, function->library->file);
    struct site *site = real ? malloc(sizeof *site) : NULL;
    if (site) {
        *site = (struct site){caller, real, function->sites};
        while (!atomic_compare_exchange_weak(&function->sites, &site->next, site)) {
        }
    }
    return real;
}

static bool begin(const struct function *function)
{
    struct library *library = function->library;
    if (!agent_collects(WIRE_COLLECT_LIBRARIES) || !(agent_settings()->cuda.options & library->option))
        return false;
    if (!atomic_flag_test_and_set(&library->noticed))
        notice_decision(library->decision, "on", "its main calls are ranges", "");
    stream_span(WIRE_BEGIN, WIRE_SPAN_PUSHED, function->name, library->domain, (uintptr_t)function);
    return true;
}

#define INTERPOSE(owner, symbol)                                                       \
    EXPORT library_call symbol;                                                        \
    int symbol(PARAMETERS)                                                             \
    {                                                                                  \
        static struct function function = {&(owner), #symbol, NULL};                   \
        library_call *real = find_real(&function, __builtin_return_address(0));        \
        if (!real)                                                                     \
            return NOT_INITIALISED;                                                    \
        bool traced = begin(&function);                                                \
        int status = real(ARGUMENTS);                                                  \
        if (traced)                                                                    \
            stream_span(WIRE_END, WIRE_SPAN_PUSHED, NULL, NULL, (uintptr_t)&function); \
        return status;                                                                 \
    }

INTERPOSE(cudnn, cudnnBackendExecute)
INTERPOSE(cudnn, cudnnConvolutionForward)
INTERPOSE(cudnn, cudnnConvolutionBackwardData)
INTERPOSE(cudnn, cudnnConvolutionBackwardFilter)
INTERPOSE(cudnn, cudnnBatchNormalizationForwardInference)
INTERPOSE(cudnn, cudnnRNNForward)
INTERPOSE(cudnn, cudnnRNNBackwardData_v8)
INTERPOSE(cudnn, cudnnRNNBackwardWeights_v8)
INTERPOSE(cudnn, cudnnBatchNormalizationForwardTrainingEx)
INTERPOSE(cudnn, cudnnBatchNormalizationBackwardEx)

INTERPOSE(cublas, cublasSgemm_v2)
INTERPOSE(cublas, cublasDgemm_v2)
INTERPOSE(cublas, cublasSgemv_v2)
INTERPOSE(cublas, cublasSgemmEx)
INTERPOSE(cublas, cublasGemmEx)
INTERPOSE(cublas, cublasSgemmStridedBatched)
INTERPOSE(cublas, cublasGemmBatchedEx)
INTERPOSE(cublas, cublasGemmStridedBatchedEx)
INTERPOSE(cublas, cublasLtMatmul)
