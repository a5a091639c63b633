#include "installer/folder.h"

#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

int folder_make(const char *path, path_list *made)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        auto_free char *part = xstrndup(path, end - path);
        struct stat status;
        if (stat(part, &status) == 0) {
            errno = ENOTDIR;
            if (!S_ISDIR(status.st_mode))
                return -1;
        } else if (mkdir(part, 0755) == 0) {
            if (made)
                *array_push(made) = steal(part);
        } else if (errno != EEXIST) {
            return -1;
        }
    }
    return 0;
}

void folder_unmake(const path_list *made)
{
    int saved = errno;
    for (size_t i = made->count; i-- > 0;)
        rmdir(made->items[i]);
    errno = saved;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int folder_remove(const char *path)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int folder_replace(const char *from, const char *to, const char *aside)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0)
        return 0;
    /* Nothing is there yet, or this is NFS, Lustre or a kernel before 3.15, which cannot exchange. */
    if (rename(to, aside) < 0 && errno != ENOENT)
        return -1;
    if (rename(from, to) == 0)
        return 0;
    int saved = errno;
    rename(aside, to);
    errno = saved;
    return -1;
}

path_list folder_list(const char *path, const char *start)
{
    path_list found = {0};
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (text_starts(name, start) && !text_equal(name, ".") && !text_equal(name, ".."))
            *array_push(&found) = text_format("%s/%s", path, name);
        free(entries[i]);
    }
    free(entries);
    return found;
}

bool path_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

void path_list_free(path_list *paths)
{
    array_each (path, paths)
        free(*path);
    array_free(paths);
}
