/* The kernel, the C library and the clock. */
#include "probes/child.h"
#include "probes/remedy.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/utsname.h>

#ifdef __aarch64__
#define MUSL_LOADER "/lib/ld-musl-aarch64.so.1"
#else
#define MUSL_LOADER "/lib/ld-musl-x86_64.so.1"
#endif

static void find_kernel(fact_list *facts)
{
    struct utsname names = {0};
    uname(&names);
    auto_free char *listed = probe_read("/proc/sys/kernel/osrelease");
    const char *release = *listed ? listed : names.release;
    struct fact *fact = facts_add(facts, "kernel", FACT_OK, "Linux %s %s", release, names.machine);
    fact_set_text(fact, "release", release);
}

/* The dynamic loader that a program names, or NULL for a script or a static program. */
static char *loader_of(const char *program)
{
    auto_close int fd = program ? open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        char path[256] = {0};
        if (pread(fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment) != sizeof segment)
            break;
        if (segment.p_type == PT_INTERP && pread(fd, path, sizeof path - 1, segment.p_offset) > 0)
            return xstrdup(path);
    }
    return NULL;
}

static void ask_helper_for_libc(fact_list *facts)
{
    auto_free char *helper = file_installed(GPU_HELPER_FILE), *loader = loader_of(helper);
    if (loader && !probe_exists(loader)) {
        struct fact *fact = facts_add(facts, "libc", FACT_ABSENT, "no glibc: %s is missing", loader);
        fact_advise(fact, "use an image with glibc 2.17 or later");
        fact_set_number(fact, "foreign", true);
        return;
    }
    struct child child;
    child_start_program(&child, (const char *[]){helper, "libc", NULL}, NULL, 2 * SECOND);
    child_finish(&child);
    if (child_succeeded(&child)) {
        const char *version = text_trim(child.output.items);
        fact_set_text(facts_add(facts, "libc", FACT_OK, "glibc %s", version), "version", version);
    } else {
        auto_free char *end = child_describe_end(&child);
        facts_add(facts, "libc", FACT_LIMITED, "glibc of unknown version: %s %s", helper, end);
    }
    array_free(&child.output);
}

static void find_libc(fact_list *facts, const struct probe_options *options)
{
    auto_free char *loader = loader_of(options->job);
    if (!loader)
        loader = loader_of("/bin/sh");
    if (!loader && probe_exists(MUSL_LOADER) && !probe_exists("/etc/ld.so.cache"))
        loader = xstrdup(MUSL_LOADER);
    if (loader && strstr(loader, "ld-musl")) {
        struct fact *fact = facts_add(facts, "libc", FACT_LIMITED, "musl (%s)", loader);
        fact_advise(fact, "use an image with glibc 2.17 or later, as CUDA and PyTorch's wheels do");
        fact_set_number(fact, "foreign", true);
    } else {
        ask_helper_for_libc(facts);
    }
}

static void find_clock(fact_list *facts, const struct probe_context *context)
{
    enum {
        READS = 20,
        ROUNDS = 5,
        SLOW = 400, /* nanoseconds; a read that needs no system call takes about 25 */
    };
    int64_t cost = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = clock_now(), end = start;
        for (int i = 0; i < READS; i++)
            end = clock_now();
        if ((end - start) / READS < cost)
            cost = (end - start) / READS;
    }
    auto_free char *name = probe_read("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    struct fact *fact = facts_add(facts, "clock-source", cost < SLOW ? FACT_OK : FACT_LIMITED,
                                  "%s clock, %d ns a read%s", *name ? name : "unnamed", (int)cost,
                                  cost < SLOW ? "" : ", which every traced event pays twice");
    if (cost >= SLOW && probe_known(context, "container", "gvisor"))
        remedy_leave_gvisor(fact, context);
    else if (cost >= SLOW && !text_equal(name, "tsc"))
        fact_advise(fact, "ask the admin to boot the host with clocksource=tsc");
}

void probe_system(fact_list *facts, const struct probe_context *context)
{
    find_kernel(facts);
    find_libc(facts, context->options);
    find_clock(facts, context);
}
