/* libcuda: launches, memory and graphs. A kernel takes a microsecond for each block along x, and the call
 * that launches it returns when it has finished. */
#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "tests/doubles/driver.h"

#include <sys/syscall.h>
#include <unistd.h>

struct CUfunc_st {
    char *name;
};

struct CUgraph_st {
    uint32_t id;
    ARRAY(CUgraphNode) nodes;
};

struct call {
    CUpti_ActivityAPI record;
    CUpti_CallbackData data;
    uint64_t correlation_data;
};

static _Atomic uint64_t free_at;
static _Atomic bool stuck;

static uint64_t now(void)
{
    return clock_read(CLOCK_REALTIME);
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (driver_listener())
        driver_listener()->callback(domain, id, data);
}

static void enter(struct call *call, CUpti_CallbackId id, const void *parameters, const char *symbol)
{
    static _Atomic uint32_t last_correlation = 1 << 20; /* above those of any recording */
    uint32_t correlation = ++last_correlation;
    call->data = (CUpti_CallbackData){.callbackSite = CUPTI_API_ENTER,
                                      .functionParams = parameters,
                                      .symbolName = symbol,
                                      .context = driver_context(),
                                      .contextUid = driver_context()->id,
                                      .correlationData = &call->correlation_data,
                                      .correlationId = correlation};
    call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &call->data);
    call->record = (CUpti_ActivityAPI){.kind = CUPTI_ACTIVITY_KIND_DRIVER,
                                       .cbid = id,
                                       .start = now(),
                                       .processId = getpid(),
                                       .threadId = syscall(SYS_gettid),
                                       .correlationId = correlation};
}

static CUresult leave(struct call *call)
{
    static CUresult result = CUDA_SUCCESS;
    call->record.end = now();
    double_record(&call->record, 0);
    call->data.callbackSite = CUPTI_API_EXIT;
    call->data.functionReturnValue = &result;
    call_back(CUPTI_CB_DOMAIN_DRIVER_API, call->record.cbid, &call->data);
    return result;
}

static void switch_context(uint64_t time, CUpti_ComputeEngineCtxSwitchOperationType operation)
{
    CUpti_ActivityComputeEngineCtxSwitch record = {.kind = CUPTI_ACTIVITY_KIND_COMPUTE_ENGINE_CTX_SWITCH,
                                                   .contextId = driver_context()->id,
                                                   .timestamp = time,
                                                   .operationType = operation};
    double_record(&record, 0);
}

/* Holds the GPU for a time, and returns when that began. */
static uint64_t occupy(int64_t duration)
{
    uint64_t start = now() > free_at ? now() : free_at;
    free_at = start + duration;
    sleep_until(start + duration - queue_length());
    switch_context(start, CUPTI_COMPUTE_ENGINE_CTX_SWITCH_OPERATION_START);
    switch_context(start + duration, CUPTI_COMPUTE_ENGINE_CTX_SWITCH_OPERATION_END);
    return start;
}

static void run(const CUDA_KERNEL_NODE_PARAMS *kernel, const struct call *call, uint64_t node)
{
    CUpti_ActivityKernel11 record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                     .registersPerThread = setting_number("DOUBLE_REGISTERS", 32),
                                     .deviceId = driver_context()->device,
                                     .contextId = driver_context()->id,
                                     .streamId = 7,
                                     .gridX = kernel->gridDimX,
                                     .gridY = kernel->gridDimY,
                                     .gridZ = kernel->gridDimZ,
                                     .blockX = kernel->blockDimX,
                                     .blockY = kernel->blockDimY,
                                     .blockZ = kernel->blockDimZ,
                                     .dynamicSharedMemory = kernel->sharedMemBytes,
                                     .correlationId = call->record.correlationId,
                                     .name = kernel->func->name,
                                     .graphNodeId = node,
                                     .graphId = node >> 32};
    if (text_equal(record.name, ENDLESS_KERNEL))
        stuck = true;
    if (!stuck) {
        record.start = occupy(kernel->gridDimX * MICROSECOND);
        record.end = record.start + kernel->gridDimX * MICROSECOND;
    }
    double_record(&record, 0);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    *module = (CUmodule)module;
    return setting_number("DOUBLE_MODULE_ERROR", 0);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    *function = xcalloc(1, sizeof **function);
    (*function)->name = xstrdup(name);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **arguments, void **extra)
{
    cuLaunchKernel_params parameters = {function, grid_x, grid_y, grid_z,    block_x, block_y,
                                        block_z,  shared, stream, arguments, extra};
    CUDA_KERNEL_NODE_PARAMS kernel = {
        .func = function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared};
    struct call call;
    enter(&call, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &parameters, function->name);
    if (stream <= CU_STREAM_PER_THREAD)
        run(&kernel, &call, 0);
    return leave(&call);
}

/* Any stream but the default ones counts as being captured. */
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    *status = stream > CU_STREAM_PER_THREAD ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    struct call call;
    enter(&call, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, NULL, NULL);
    sleep_until(free_at);
    return leave(&call);
}

CUresult cuProfilerStart(void)
{
    struct call call;
    enter(&call, CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, NULL, NULL);
    return leave(&call);
}

CUresult cuProfilerStop(void)
{
    struct call call;
    enter(&call, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, NULL, NULL);
    return leave(&call);
}

/* Lets a test see what tracing costs. */
bool double_is_tracing(void)
{
    return driver_listener() && driver_listener()->wants(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t bytes)
{
    struct call call;
    enter(&call, CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2, NULL, NULL);
    CUpti_ActivityMemset4 record = {.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                    .bytes = bytes,
                                    .start = occupy(MICROSECOND),
                                    .deviceId = driver_context()->device,
                                    .contextId = driver_context()->id,
                                    .streamId = 7,
                                    .correlationId = call.record.correlationId,
                                    .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
    record.end = record.start + MICROSECOND;
    double_record(&record, 0);
    return leave(&call);
}

/* An address holds the size of its allocation in its low bits. */
static CUresult change_memory(CUpti_CallbackId id, CUpti_ActivityMemoryOperationType operation,
                              CUdeviceptr address)
{
    struct call call;
    enter(&call, id, NULL, NULL);
    CUpti_ActivityMemory4 record = {.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                                    .memoryOperationType = operation,
                                    .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                    .correlationId = call.record.correlationId,
                                    .address = address,
                                    .bytes = address & ((UINT64_C(1) << 40) - 1),
                                    .timestamp = now(),
                                    .processId = getpid(),
                                    .deviceId = driver_context()->device,
                                    .contextId = driver_context()->id};
    double_record(&record, 0);
    return leave(&call);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    static _Atomic uint64_t last;
    *address = ++last << 40 | bytes;
    return change_memory(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2,
                         CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, *address);
}

CUresult cuMemFree(CUdeviceptr address)
{
    return change_memory(CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
                         address);
}

static void announce(CUpti_CallbackId id, CUpti_GraphData graph)
{
    CUpti_ResourceData data = {.context = driver_context(), .resourceDescriptor = &graph};
    call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    static _Atomic uint32_t last;
    *graph = xcalloc(1, sizeof **graph);
    (*graph)->id = ++last;
    return CUDA_SUCCESS;
}

static CUgraphNode add_node(CUgraph graph, const CUDA_KERNEL_NODE_PARAMS *kernel, CUgraphNodeType type)
{
    CUgraphNode node = xcalloc(1, sizeof *node);
    *node = (struct CUgraphNode_st){(uint64_t)graph->id << 32 | graph->nodes.count, *kernel};
    *array_push(&graph->nodes) = node;
    announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
             (CUpti_GraphData){.graph = graph, .node = node, .nodeType = type});
    return node;
}

/* A node without a function is an empty one. */
CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    *node = add_node(graph, kernel, kernel->func ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_EMPTY);
    for (size_t i = 0; i < count; i++)
        announce(CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED,
                 (CUpti_GraphData){.graph = graph, .node = *node, .dependency = dependencies[i]});
    return CUDA_SUCCESS;
}

/* Like the real driver, this clones the nodes and makes a graph with one node for itself. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags)
{
    CUgraph clone, internal;
    cuGraphCreate(&clone, 0);
    array_each (original, &graph->nodes) {
        CUgraphNode node = add_node(clone, &(*original)->kernel, CU_GRAPH_NODE_TYPE_KERNEL);
        announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                 (CUpti_GraphData){
                     .graph = clone, .originalGraph = graph, .node = node, .originalNode = *original});
    }
    cuGraphCreate(&internal, 0);
    add_node(internal, &(CUDA_KERNEL_NODE_PARAMS){0}, CU_GRAPH_NODE_TYPE_EMPTY);
    *executable = (CUgraphExec)clone;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    CUgraph graph = (CUgraph)executable;
    struct call call;
    enter(&call, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, NULL, NULL);
    bool whole = driver_listener() && driver_listener()->wants(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    int64_t duration = 0;
    array_each (node, &graph->nodes) {
        duration += (*node)->kernel.gridDimX * MICROSECOND;
        if (!whole && (*node)->kernel.func)
            run(&(*node)->kernel, &call, (*node)->id);
    }
    if (whole) {
        CUpti_ActivityGraphTrace2 record = {.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
                                            .correlationId = call.record.correlationId,
                                            .start = occupy(duration),
                                            .deviceId = driver_context()->device,
                                            .graphId = graph->id,
                                            .contextId = driver_context()->id,
                                            .streamId = 7};
        record.end = record.start + duration;
        double_record(&record, 0);
    }
    return leave(&call);
}
