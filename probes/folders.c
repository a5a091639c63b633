/* Folders that a job and its report depend on. */
#include "probes/remedy.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/statvfs.h>

#define MIB (INT64_C(1) << 20)
/* A few batches of images, which is what DataLoader workers pass through /dev/shm. */
#define ENOUGH_SHM (1024 * MIB)
#define NEARLY_FULL (16 * MIB)

struct folder {
    int error; /* of writing a byte to a file in it */
    int64_t size, available;
    bool noexec;
};

static int try_writing(const char *path)
{
    auto_close int fd = open(path, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0) {
        auto_free char *name = text_format("%s/.cprof-probe-XXXXXX", path);
        if ((fd = mkostemp(name, O_CLOEXEC)) < 0)
            return errno;
        unlink(name);
    }
    return write(fd, "", 1) < 0 ? errno : 0;
}

static struct folder examine(const char *path)
{
    struct statvfs status;
    if (statvfs(path, &status) < 0)
        return (struct folder){.error = errno};
    return (struct folder){
        .error = try_writing(path),
        .size = status.f_blocks * status.f_frsize,
        .available = status.f_bavail * status.f_frsize,
        .noexec = status.f_flag & ST_NOEXEC,
    };
}

static void examine_shm(fact_list *facts, const struct probe_context *context)
{
    struct folder shm = examine("/dev/shm");
    auto_free char *size = probe_size(shm.size), *available = probe_size(shm.available);
    /* A tmpfs with no limit gives its size as 0. */
    bool small = shm.size && shm.available < ENOUGH_SHM;
    struct fact *fact;
    if (shm.error)
        fact = facts_add(facts, "dev-shm", FACT_BLOCKED,
                         "cannot write to /dev/shm (%s), which DataLoader workers and NCCL need",
                         strerror(shm.error));
    else if (small)
        fact = facts_add(facts, "dev-shm", FACT_LIMITED,
                         "/dev/shm has %s free of %s; DataLoader workers die of a bus error when it fills",
                         available, size);
    else
        fact = facts_add(facts, "dev-shm", FACT_OK, "/dev/shm %s", shm.size ? size : "without a limit");
    if (shm.error || small) {
        auto_free char *brief = text_format("/dev/shm %s", size);
        fact_set_text(fact, "brief", brief);
        remedy_shm(fact, context);
    }
}

static void examine_folder(fact_list *facts, const char *id, const char *path, bool runs_code,
                           const char *cure)
{
    struct folder folder = examine(path);
    auto_free char *available = probe_size(folder.available);
    struct fact *fact;
    if (folder.error) {
        fact = facts_add(facts, id, FACT_BLOCKED, "cannot write to %s: %s", path, strerror(folder.error));
    } else if (folder.size && folder.available < NEARLY_FULL) {
        fact = facts_add(facts, id, FACT_LIMITED, "%s is nearly full, with %s free", path, available);
    } else if (runs_code && folder.noexec) {
        fact = facts_add(
            facts, id, FACT_LIMITED,
            "%s is mounted noexec: cprof does not mind, but torch.compile cannot load what it builds there",
            path);
    } else {
        facts_add(facts, id, FACT_OK, "%s can be written to", path);
        return;
    }
    fact_advise(fact, "%s", cure);
}

void probe_folders(fact_list *facts, const struct probe_context *context)
{
    signal(SIGXFSZ, SIG_IGN);
    examine_shm(facts, context);
    const char *temporary = probe_variable("TMPDIR");
    examine_folder(facts, "temporary-folder", *temporary ? temporary : "/tmp", true,
                   "point TMPDIR at a folder that has room, and can be written to and run from");
    /* A job's report has a path of its own, and fails in its own words. */
    if (!context->options->before_job) {
        auto_free char *here = getcwd(NULL, 0);
        examine_folder(facts, "report-folder", here ? here : ".", false,
                       "write the report elsewhere, with cprof profile -o FOLDER/NAME");
    }
}
