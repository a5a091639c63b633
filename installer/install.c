/* Everything is prepared under scratch names in the prefix itself, and appears by renaming. */
#include "installer/install.h"

#include "base/memory.h"
#include "base/text.h"
#include "installer/folder.h"
#include "installer/prefix.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define SCRATCH ".cprof-install."

enum {
    ABANDONED_AFTER_SECONDS = 3600,
};

#define auto_prefix __attribute__((cleanup(prefix_free)))

static int cannot_write(const char *path, const payload *files, struct error *error)
{
    if (errno == ENOSPC || errno == EDQUOT)
        return error_set(error,
                         "cannot write in %s: %m. cprof needs %zu MB; free some space or choose another "
                         "folder",
                         path, (payload_size(files) >> 20) + 1);
    if (errno == EFBIG)
        return error_set(error, "cannot write in %s: %m; raise the limit that 'ulimit -f' shows", path);
    return error_set(error, "cannot write in %s: %m; choose a folder that uid %d can write to", path,
                     (int)geteuid());
}

/* Scratch names carry the host's, since a lock on a network file system may hold for one host only. */
static char *scratch_start(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return text_format(SCRATCH "%.*s.", (int)strcspn(host, "/"), host);
}

/* Removes what killed installers left in a folder. */
static void sweep(const char *folder, bool locked)
{
    auto_free char *ours = scratch_start();
    auto_paths path_list found = folder_list(folder, SCRATCH);
    array_each (path, &found) {
        struct stat status;
        if ((locked && text_starts(text_basename(*path), ours)) ||
            (lstat(*path, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_AFTER_SECONDS))
            folder_remove(*path);
    }
}

/* Waits for other installers of this prefix and tidies up after dead ones. Returns the lock's descriptor. */
static int take_turn(const struct prefix *prefix)
{
    int lock = open(prefix->lib, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool locked = flock(lock, LOCK_EX) == 0;
    sweep(prefix->lib, locked);
    sweep(prefix->bin, locked);
    return lock;
}

/* Names for one change: a private folder in lib, and a link in bin, which may be another file system. */
struct scratch {
    char *folder, *fresh, *old, *link;
};

static int scratch_make(struct scratch *scratch, const struct prefix *prefix)
{
    auto_free char *start = scratch_start();
    auto_free char *folder = text_format("%s/%sXXXXXX", prefix->lib, start);
    if (!mkdtemp(folder))
        return -1;
    scratch->fresh = text_format("%s/fresh", folder);
    scratch->old = text_format("%s/old", folder);
    scratch->link = text_format("%s/%s", prefix->bin, text_basename(folder));
    scratch->folder = steal(folder);
    return 0;
}

static void scratch_remove(struct scratch *scratch)
{
    if (!scratch->folder)
        return;
    unlink(scratch->link);
    folder_remove(scratch->folder);
    free(scratch->folder);
    free(scratch->fresh);
    free(scratch->old);
    free(scratch->link);
}

#define auto_scratch __attribute__((cleanup(scratch_remove)))

static bool is_noexec(const char *path)
{
    struct statvfs system;
    return statvfs(path, &system) == 0 && system.f_flag & ST_NOEXEC;
}

static int put_in_place(const payload *files, const struct prefix *prefix, struct error *error)
{
    /* Files that are already right stay, since jobs on other hosts may be running them. */
    bool have_files = payload_matches(files, prefix->folder);
    if (have_files && path_same(prefix->command, prefix->program))
        return 0;

    bool is_new = access(prefix->folder, F_OK) < 0;
    auto_scratch struct scratch scratch = {0};
    if (scratch_make(&scratch, prefix) < 0)
        return cannot_write(prefix->lib, files, error);
    if (prefix_link(prefix, prefix->folder, scratch.link) < 0)
        return cannot_write(prefix->bin, files, error);
    if (!have_files) {
        if (payload_write(files, scratch.fresh) < 0)
            return cannot_write(prefix->lib, files, error);
        /* An installer on another host may have got there first. */
        if (folder_replace(scratch.fresh, prefix->folder, scratch.old) < 0 &&
            !(errno == ENOTEMPTY && payload_matches(files, prefix->folder)))
            return cannot_write(prefix->lib, files, error);
    }
    if (rename(scratch.link, prefix->command) == 0)
        return 0;
    cannot_write(prefix->bin, files, error);
    if (is_new)
        rename(prefix->folder, scratch.old);
    return -1;
}

static int install_in(const payload *files, const struct prefix *prefix, path_list *made, struct error *error)
{
    struct stat status;
    if (!prefix_command_is_ours(prefix))
        return error_set(error, "%s exists and is not cprof's link; move it away or choose another prefix",
                         prefix->command);
    if (lstat(prefix->folder, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(error, "%s exists and is not a folder; move it away or choose another prefix",
                         prefix->folder);
    if (folder_make(prefix->lib, made) < 0)
        return cannot_write(prefix->lib, files, error);
    if (is_noexec(prefix->lib))
        return error_set(error,
                         "%s is mounted noexec, so cprof could not run from there; choose a prefix on "
                         "another file system",
                         prefix->lib);
    if (folder_make(prefix->bin, made) < 0)
        return cannot_write(prefix->bin, files, error);
    auto_close int lock = take_turn(prefix);
    return put_in_place(files, prefix, error);
}

int install(const payload *files, const char *root, struct error *error)
{
    auto_prefix struct prefix prefix = prefix_at(root);
    auto_paths path_list made = {0};
    if (install_in(files, &prefix, &made, error) < 0) {
        folder_unmake(&made);
        return -1;
    }
    printf("Installed cprof " CPROF_VERSION " in %s\n", prefix.folder);
    prefix_explain_path(&prefix);
    return 0;
}

/* Points bin/cprof at the newest other version, or removes it when there is none. */
static int hand_over_command(const struct prefix *prefix, const struct scratch *scratch)
{
    auto_paths path_list versions = folder_list(prefix->lib, "cprof-");
    for (size_t i = versions.count; i-- > 0;) {
        const char *folder = versions.items[i];
        auto_free char *program = text_format("%s/bin/cprof", folder);
        if (text_equal(folder, prefix->folder) || access(program, X_OK) < 0)
            continue;
        if (prefix_link(prefix, folder, scratch->link) < 0 || rename(scratch->link, prefix->command) < 0)
            return -1;
        printf("%s now runs %s\n", prefix->command, text_basename(folder));
        return 0;
    }
    return unlink(prefix->command);
}

int uninstall(const char *root, struct error *error)
{
    auto_prefix struct prefix prefix = prefix_at(root);
    auto_close int lock = take_turn(&prefix);
    struct stat status;
    bool present = lstat(prefix.folder, &status) == 0 && S_ISDIR(status.st_mode);
    bool linked = prefix_links_to(&prefix, prefix.folder);
    if (!present && !linked)
        return error_set(error, "there is no %s; give the --prefix that this version was installed with",
                         prefix.folder);
    auto_scratch struct scratch scratch = {0};
    if (scratch_make(&scratch, &prefix) < 0 || (linked && hand_over_command(&prefix, &scratch) < 0) ||
        (present && rename(prefix.folder, scratch.old) < 0))
        return error_set(error, "cannot remove %s: %m; run this as the user who installed it", prefix.folder);
    printf("Removed cprof " CPROF_VERSION " from %s\n", root);
    return 0;
}

int extract(const payload *files, const char *folder, struct error *error)
{
    auto_paths path_list before = folder_list(folder, "");
    auto_paths path_list made = {0};
    if (before.count)
        return error_set(error, "%s is not empty; name a new folder", folder);
    if (folder_make(folder, &made) == 0 && payload_write(files, folder) == 0) {
        printf("Extracted cprof " CPROF_VERSION "; the program is %s/bin/cprof\n", folder);
        return 0;
    }
    cannot_write(folder, files, error);
    auto_paths path_list written = folder_list(folder, "");
    array_each (path, &written)
        folder_remove(*path);
    folder_unmake(&made);
    return -1;
}
