/* libcuda against the kernel module. */
#include "base/memory.h"
#include "base/text.h"
#include "compat/skew.h"
#include "compat/versions.h"

enum cuda_error {
    STUB_LIBRARY = 34,
    INSUFFICIENT_DRIVER = 35,
    NO_DEVICE = 100,
    SYSTEM_NOT_READY = 802,
    SYSTEM_DRIVER_MISMATCH = 803,
    COMPAT_NOT_SUPPORTED_ON_DEVICE = 804,
};

static const char *or_unknown(const char *version)
{
    return *version ? version : "of unknown version";
}

/* How to make the loader find the host driver's libcuda, and not this one. */
static void advise_host_libcuda(struct fact *verdict, const struct fact *libcuda)
{
    const char *folder = fact_text(libcuda, "folder"), *host = fact_text(libcuda, "driver_folder");
    if (fact_number(libcuda, "on_library_path"))
        fact_advise(verdict, "take %s off LD_LIBRARY_PATH", folder);
    else if (*host && !text_equal(host, folder))
        fact_advise(verdict, "export LD_LIBRARY_PATH=%s:$LD_LIBRARY_PATH", host);
    else
        fact_advise(verdict, "put the folder of the host driver's libcuda.so.1 first on LD_LIBRARY_PATH");
}

static struct fact *explain_mismatch(fact_list *verdicts, const struct fact *libcuda, const char *module)
{
    const char *version = fact_text(libcuda, "version"), *folder = fact_text(libcuda, "folder");
    bool compat = fact_number(libcuda, "is_compat"), older = *version && strverscmp(version, module) < 0;
    struct fact *verdict = facts_add(verdicts, "cuda-driver", FACT_BLOCKED,
                                     "cuInit gives CUDA error 803: %slibcuda %s in %s %s kernel module %s",
                                     compat ? "the compat " : "", or_unknown(version), folder,
                                     older ? "is older than" : "does not match", or_unknown(module));
    if (compat || !text_equal(folder, fact_text(libcuda, "driver_folder")))
        advise_host_libcuda(verdict, libcuda);
    else
        fact_advise(verdict,
                    "if the image has a driver of its own, remove it; otherwise ask the admin to reboot "
                    "after the driver's update");
    return verdict;
}

static void explain_no_device(fact_list *verdicts, const struct fact *libcuda)
{
    const char *mask = fact_text(libcuda, "mask");
    struct fact *verdict = facts_add(verdicts, "cuda-driver", *mask ? FACT_BLOCKED : FACT_ABSENT,
                                     "cuInit gives CUDA error 100: it sees no GPU%s%s",
                                     *mask ? ", and CUDA_VISIBLE_DEVICES is " : "", mask);
    if (*mask)
        fact_advise(verdict, "unset CUDA_VISIBLE_DEVICES, or name a GPU that exists in it");
}

static void explain_start(fact_list *verdicts, const struct fact *libcuda, const char *module)
{
    const char *folder = fact_text(libcuda, "folder");
    int code = fact_number(libcuda, "error");
    switch (code) {
    case 0:
        facts_add(verdicts, "cuda-driver", FACT_OK, "CUDA starts");
        break;
    case STUB_LIBRARY:
        advise_host_libcuda(
            facts_add(verdicts, "cuda-driver", FACT_BLOCKED,
                      "cuInit gives CUDA error 34: the libcuda in %s is the toolkit's stub, which "
                      "is only for linking",
                      folder),
            libcuda);
        break;
    case INSUFFICIENT_DRIVER:
        fact_advise(facts_add(verdicts, "cuda-driver", FACT_BLOCKED,
                              "cuInit gives CUDA error 35: kernel module %s is too old for the libcuda in %s",
                              or_unknown(module), folder),
                    "use the host driver's own libcuda, or ask the admin for a newer driver");
        break;
    case NO_DEVICE:
        explain_no_device(verdicts, libcuda);
        break;
    case SYSTEM_NOT_READY:
        fact_advise(facts_add(verdicts, "cuda-driver", FACT_BLOCKED,
                              "cuInit gives CUDA error 802: the system is not ready, most often for want of "
                              "Fabric Manager on a host with NVSwitch"),
                    "ask the admin to run on the host: systemctl start nvidia-fabricmanager");
        break;
    case SYSTEM_DRIVER_MISMATCH:
        explain_mismatch(verdicts, libcuda, module);
        break;
    case COMPAT_NOT_SUPPORTED_ON_DEVICE:
        advise_host_libcuda(
            facts_add(verdicts, "cuda-driver", FACT_BLOCKED,
                      "cuInit gives CUDA error 804: the libcuda in %s needs forward compatibility, "
                      "which only data-centre GPUs have",
                      folder),
            libcuda);
        break;
    default:
        fact_advise(facts_add(verdicts, "cuda-driver", FACT_BLOCKED, "cuInit gives CUDA error %d", code),
                    "see whether nvidia-smi works, here and on the host");
    }
}

char *compat_cure(const fact_list *facts, int runtime)
{
    const struct fact *libcuda = facts_find(facts, "libcuda"), *folder = facts_find(facts, "compat-folder");
    if (!fact_works(folder) || *fact_text(folder, "failure") || runtime <= fact_number(libcuda, "cuda") ||
        strverscmp(fact_text(folder, "version"), fact_text(libcuda, "version")) <= 0)
        return NULL;
    return text_format("export LD_LIBRARY_PATH=%s:$LD_LIBRARY_PATH", fact_text(folder, "folder"));
}

static void judge_unused_folder(fact_list *verdicts, const fact_list *facts, const struct fact *folder)
{
    int toolkit = fact_number(facts_find(facts, "cuda-toolkit"), "cuda");
    int torch = fact_number(facts_find(facts, "pytorch"), "cuda");
    auto_free char *cure = compat_cure(facts, toolkit > torch ? toolkit : torch);
    const char *failure = fact_text(folder, "failure");
    if (cure)
        fact_advise(facts_add(verdicts, "cuda-compat", FACT_LIMITED, "%s, which %s and is needed, but unused",
                              folder->evidence, fact_number(folder, "starts") ? "starts here" : "is newer"),
                    "%s", cure);
    else if (*failure)
        facts_add(verdicts, "cuda-compat", FACT_OK, "the compat folder is rightly unused: with it, %s",
                  failure);
    else
        facts_add(verdicts, "cuda-compat", FACT_OK,
                  "the compat folder (libcuda %s) is unused, and not needed", fact_text(folder, "version"));
}

void judge_driver(fact_list *verdicts, const fact_list *facts)
{
    const struct fact *libcuda = facts_find(facts, "libcuda"), *folder = facts_find(facts, "compat-folder");
    const char *module = fact_text(facts_find(facts, "kernel-driver"), "version");
    const char *version = fact_text(libcuda, "version");
    if (!libcuda)
        return;
    if (!fact_works(libcuda)) {
        fact_advise(facts_add(verdicts, "cuda-driver", libcuda->status, "%s", libcuda->evidence), "%s",
                    libcuda->remedy);
        return;
    }
    explain_start(verdicts, libcuda, module);
    struct fact start = *array_last(verdicts);
    int code = fact_number(libcuda, "error");
    bool compat = fact_number(libcuda, "is_compat");
    if (!code && *module && strverscmp(version, module) > 0)
        facts_add(verdicts, "cuda-compat", FACT_OK,
                  "forward compatibility: libcuda %s runs over kernel module %s", version, module);
    else if (compat && (code == SYSTEM_DRIVER_MISMATCH || code == COMPAT_NOT_SUPPORTED_ON_DEVICE))
        fact_advise(facts_add(verdicts, "cuda-compat", FACT_BLOCKED, "%s", start.evidence), "%s",
                    start.remedy);
    else if (compat)
        facts_add(verdicts, "cuda-compat", FACT_OK, "the compat folder's libcuda is the one in use");
    else if (fact_works(folder))
        judge_unused_folder(verdicts, facts, folder);
    else
        facts_add(verdicts, "cuda-compat", FACT_ABSENT, "forward compatibility is not in use");
}
