/* Marks its calls as NCCL does: ranges in a domain of its own, with payloads of registered schemas. */
#include "tests/doubles/libraries/libraries.h"

#include <nvtx3/nvToolsExtPayload.h>

struct collective {
    uint64_t communicator;
    size_t bytes;
};

static nvtxDomainHandle_t domain;

static nvtxPayloadData_t payload_of(const struct collective *collective)
{
    static const nvtxPayloadSchemaEntry_t entries[] = {
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64, .name = "NCCL communicator ID"},
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_SIZE,
         .name = "Message size [bytes]",
         .offset = offsetof(struct collective, bytes)},
    };
    static const nvtxPayloadSchemaAttr_t schema = {
        .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID,
        .entries = entries,
        .numEntries = 2,
        .schemaId = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + 5,
    };
    if (!domain) {
        domain = nvtxDomainCreateA("NCCL");
        nvtxPayloadSchemaRegister(domain, &schema);
    }
    return (nvtxPayloadData_t){schema.schemaId, sizeof *collective, collective};
}

static void push(const char *name, const nvtxPayloadData_t *payload)
{
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = sizeof event,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .payloadType = payload ? NVTX_PAYLOAD_TYPE_EXT : 0,
                                   .reserved0 = 1};
    event.payload.ullValue = (uintptr_t)payload;
    event.message.registered = nvtxDomainRegisterStringA(domain, name);
    nvtxDomainRangePushEx(domain, &event);
}

int ncclCommInitRank(void)
{
    nvtxPayloadData_t payload = payload_of(&(struct collective){0});
    payload.schemaId--;
    push(__func__, NULL);
    nvtxRangePopPayload(domain, &payload, 1);
    return 0;
}

/* As inside a group, the kernel is launched after the range. */
int ncclAllReduce(size_t bytes)
{
    nvtxPayloadData_t payload = payload_of(&(struct collective){7, bytes});
    push(__func__, &payload);
    nvtxDomainRangePop(domain);
    launch("_Z40ncclDevKernel_AllReduce_Sum_bf16_RING_LL24ncclDevKernelArgsStorageILm4096EE", 50);
    return 0;
}
