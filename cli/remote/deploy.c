#include "cli/remote/deploy.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

/* Given the build's name, prints the lines of `enum answer`. Where the cache cannot be written to or run
 * from, the copy lasts for one run only. */
static const char survey_script[] =
    "fresh() { mkdir -p \"$1\" && run=$(mktemp -d \"$1/cprof-run.XXXXXX\") && : >\"$run/x\" && "
    "chmod +x \"$run/x\" && { [ -x \"$run/x\" ] || ! rm -r \"$run\"; }; } 2>/dev/null; "
    "base=${XDG_CACHE_HOME:-$HOME/.cache}/cprof; "
    "fresh \"$base\" || { fresh \"${TMPDIR:-/tmp}\" && base=$run; } || run=; "
    "printf '%s\\n' \"$(uname -n)\" \"$(uname -sm)\" \"$run\" \"$base/$1\" \"$(command -v cprof)\"; "
    "[ -x \"$base/$1/bin/cprof\" ] && echo yes || echo no";

enum answer {
    ANSWER_HOST_NAME,
    ANSWER_SYSTEM,
    ANSWER_RUN,
    ANSWER_FOLDER,
    ANSWER_OWN_CPROF,
    ANSWER_IS_THERE,
    ANSWER_COUNT,
};

/* Given the run's folder, the file's path and its size. A broken connection looks like the end of a file. */
static const char upload_script[] =
    "cat >\"$1/part\" && [ $(wc -c <\"$1/part\") = \"$3\" ] && chmod 755 \"$1/part\" && "
    "mkdir -p \"${2%/*}\" && mv -f \"$1/part\" \"$2\"";

typedef ARRAY(char *) file_list;

static void file_list_free(file_list *files)
{
    array_each (file, files)
        free(*file);
    array_free(files);
}

/* The command is last, so that where it exists, all the files do. */
static file_list list_files(void)
{
    file_list files = {0};
    *array_push(&files) = xstrdup(AGENT_FILE);
    *array_push(&files) = xstrdup(GPU_HELPER_FILE);
    auto_free char *bundle = file_installed(CUPTI_BUNDLE_FOLDER);
    auto_free struct dirent **entries = NULL;
    for (int i = 0, count = scandir(bundle, &entries, NULL, alphasort); i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            *array_push(&files) = text_format(CUPTI_BUNDLE_FOLDER "/%s", entries[i]->d_name);
        free(entries[i]);
    }
    *array_push(&files) = xstrdup("bin/cprof");
    return files;
}

/* A name in which two builds of one version differ. */
static char *name_build(const file_list *files, struct error *error)
{
    uLong checksum = 0;
    array_each (file, files) {
        size_t length;
        auto_free char *path = file_installed(*file), *bytes = file_read(path, &length);
        if (!bytes) {
            error_set(error, "cannot read %s: %m; install cprof again", path);
            return NULL;
        }
        checksum = crc32_z(checksum, (const Bytef *)bytes, length);
    }
    return text_format(CPROF_VERSION "-%08lx", checksum);
}

static int upload(const struct ssh *ssh, const file_list *files, const char *run, const char *folder,
                  struct error *error)
{
    fprintf(stderr, "cprof: installing itself in %s:%s\n", ssh->host, folder);
    array_each (file, files) {
        auto_free char *here = file_installed(*file), *there = text_format("%s/%s", folder, *file);
        auto_close int fd = open(here, O_RDONLY | O_CLOEXEC);
        struct stat status;
        if (fd < 0 || fstat(fd, &status) < 0)
            return error_set(error, "cannot read %s: %m; install cprof again", here);
        auto_free char *size = text_format("%lld", (long long)status.st_size);
        if (ssh_call(ssh, upload_script, SSH_ARGUMENTS(run, there, size), fd, NULL, error) < 0)
            return error_wrap(error, "cannot write %s", there);
    }
    return 0;
}

int deploy(const struct ssh *ssh, struct deployment *deployment, struct error *error)
{
    *deployment = (struct deployment){0};
    __attribute__((cleanup(file_list_free))) file_list files = list_files();
    auto_free char *build = name_build(&files, error);
    auto_free char *survey = build ? ssh_ask(ssh, survey_script, SSH_ARGUMENTS(build), error) : NULL;
    if (!survey)
        return -1;
    const char *answers[ANSWER_COUNT];
    char *rest = survey;
    for (int i = 0; i < ANSWER_COUNT; i++)
        answers[i] = strsep(&rest, "\n") ?: "";
    if (!*answers[ANSWER_RUN])
        return error_set(error, "neither ~/.cache nor /tmp there can be written to and run from; in that "
                                "account, set XDG_CACHE_HOME to a folder that can");
    deployment->host_name = xstrdup(answers[ANSWER_HOST_NAME]);
    deployment->run = xstrdup(answers[ANSWER_RUN]);

    struct utsname here;
    uname(&here);
    auto_free char *system = text_format("%s %s", here.sysname, here.machine);
    if (!text_equal(answers[ANSWER_SYSTEM], system)) {
        deployment->program = xstrdup(answers[ANSWER_OWN_CPROF]);
        return *deployment->program
                   ? 0
                   : error_set(error,
                               "it is %s, and this cprof is for %s; install the install.run "
                               "for that machine there, so that 'ssh %s cprof --version' works",
                               answers[ANSWER_SYSTEM], system, ssh->host);
    }
    deployment->program = text_format("%s/bin/cprof", answers[ANSWER_FOLDER]);
    if (text_equal(answers[ANSWER_IS_THERE], "yes"))
        return 0;
    return upload(ssh, &files, deployment->run, answers[ANSWER_FOLDER], error);
}

void deployment_free(struct deployment *deployment)
{
    free(deployment->host_name);
    free(deployment->program);
    free(deployment->run);
}
