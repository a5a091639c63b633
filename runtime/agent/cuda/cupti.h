/* The one CUPTI library that this process traces with. It is found at run time, and never linked. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

/* X(field, function). Every release from 11.0 on has the first lot. */
#define CUPTI_REQUIRED(X)                                 \
    X(get_version, cuptiGetVersion)                       \
    X(result_name, cuptiGetResultString)                  \
    X(call_name, cuptiGetCallbackName)                    \
    X(set_thread_id_type, cuptiSetThreadIdType)           \
    X(register_buffers, cuptiActivityRegisterCallbacks)   \
    X(enable, cuptiActivityEnable)                        \
    X(disable, cuptiActivityDisable)                      \
    X(flush, cuptiActivityFlushAll)                       \
    X(next_record, cuptiActivityGetNextRecord)            \
    X(dropped_records, cuptiActivityGetNumDroppedRecords) \
    X(subscribe, cuptiSubscribe)                          \
    X(unsubscribe, cuptiUnsubscribe)                      \
    X(enable_callback, cuptiEnableCallback)

#define CUPTI_OPTIONAL(X)                                 \
    X(graph_node_id, cuptiGetGraphNodeId)                 \
    X(enable_and_dump, cuptiActivityEnableAndDump)        \
    X(enable_runtime_call, cuptiActivityEnableRuntimeApi) \
    X(enable_driver_call, cuptiActivityEnableDriverApi)   \
    X(supports_architecture, cuptiComputeCapabilitySupported)

#define AS_FIELD(field, function) __typeof__(function) *field; /* NOLINT(bugprone-macro-parentheses) */
struct cupti {
    void *handle;
    const char *path;
    CUPTI_REQUIRED(AS_FIELD)
    CUPTI_OPTIONAL(AS_FIELD)
};
#undef AS_FIELD

extern struct cupti cupti;

enum {
    CUPTI_KIND_LIMIT = 128, /* above the activity kinds of every release */
    CUPTI_TEXT_SIZE = 96,
};

/* Makes a library the one. Returns NULL, or the name of a function that it lacks. */
const char *cupti_bind(void *handle);
/* "CUPTI 12.8". */
const char *cupti_release(char text[CUPTI_TEXT_SIZE]);
/* "error 39, CUPTI_ERROR_...". */
const char *cupti_explain(CUptiResult result, char text[CUPTI_TEXT_SIZE]);
