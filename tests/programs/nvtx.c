/* Makes every kind of NVTX call. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>

static nvtxEventAttributes_t *event(nvtxMessageType_t type, const void *message)
{
    static __thread nvtxEventAttributes_t attributes;
    attributes = (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = type,
                                         .message.ascii = message};
    return &attributes;
}

static void *end_elsewhere(void *range)
{
    nvtxNameOsThreadA(gettid(), "ender");
    usleep(20000);
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

int main(void)
{
    nvtxNameOsThreadW(gettid(), L"chief");
    nvtxRangePop();

    nvtxRangePushA("outer");
    for (int i = 0; i < 3; i++) {
        nvtxRangePushEx(event(NVTX_MESSAGE_TYPE_ASCII, "inner"));
        usleep(10000);
        nvtxRangePop();
    }
    nvtxRangePop();
    nvtxRangePushW(L"wide \u00e9\u4e16\U0001f680");
    nvtxRangePop();
    nvtxMarkA("mark");
    nvtxMarkW(L"mark");
    nvtxMarkEx(event(NVTX_MESSAGE_TYPE_UNICODE, L"mark"));

    pthread_t thread;
    nvtxRangeId_t across = nvtxRangeStartA("across threads");
    pthread_create(&thread, NULL, end_elsewhere, &across);
    pthread_join(thread, NULL);

    /* Each domain has a stack of its own, so these two overlap without nesting. */
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxDomainRangePushEx(
        domain, event(NVTX_MESSAGE_TYPE_REGISTERED, nvtxDomainRegisterStringA(domain, "registered")));
    nvtxRangePushA("beside");
    nvtxDomainRangePop(nvtxDomainCreateW(L"library"));
    usleep(100000);
    nvtxRangePop();
    nvtxDomainRangeEnd(domain,
                       nvtxDomainRangeStartEx(domain, event(NVTX_MESSAGE_TYPE_ASCII, "started in domain")));
    nvtxDomainMarkEx(domain,
                     event(NVTX_MESSAGE_TYPE_REGISTERED, nvtxDomainRegisterStringW(domain, L"domain mark")));
    nvtxDomainDestroy(domain);

    nvtxRangePushA("never popped");
    return 0;
}
