#include "installer/prefix.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "installer/folder.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

char *prefix_resolve(const char *typed, struct error *error)
{
    auto_free char *here = NULL;
    char *path;
    if (text_equal(typed, "~") || text_starts(typed, "~/")) {
        const char *home = getenv("HOME");
        if (!home || *home != '/') {
            error_set(error, "HOME names no folder, so %s means nothing; give a full path instead", typed);
            return NULL;
        }
        path = text_format("%s%s", home, typed + 1);
    } else if (*typed == '~') {
        error_set(error, "cannot expand %s; give a full path instead", typed);
        return NULL;
    } else if (*typed == '/') {
        path = xstrdup(typed);
    } else if ((here = getcwd(NULL, 0))) {
        path = text_format("%s/%s", here, typed);
    } else {
        error_set(error, "cannot find the current folder (%m); give a full path instead of %s", typed);
        return NULL;
    }
    /* Drop the parts that say nothing: "//", "/./" and a last "/". */
    buffer tidy = {0};
    for (char *rest = path, *part; (part = strsep(&rest, "/"));)
        if (*part && !text_equal(part, "."))
            buffer_format(&tidy, "/%s", part);
    free(path);
    return tidy.count ? buffer_take(&tidy) : xstrdup("/");
}

struct prefix prefix_at(const char *root)
{
    if (text_equal(root, "/"))
        root = "";
    return (struct prefix){
        .bin = text_format("%s/bin", root),
        .lib = text_format("%s/lib", root),
        .folder = text_format("%s/lib/cprof-" CPROF_VERSION, root),
        .program = text_format("%s/lib/cprof-" CPROF_VERSION "/bin/cprof", root),
        .command = text_format("%s/bin/cprof", root),
    };
}

void prefix_free(struct prefix *prefix)
{
    free(prefix->bin);
    free(prefix->lib);
    free(prefix->folder);
    free(prefix->program);
    free(prefix->command);
}

bool prefix_command_is_ours(const struct prefix *prefix)
{
    struct stat status;
    if (lstat(prefix->command, &status) < 0)
        return true;
    auto_free char *target = file_link_target(prefix->command);
    return target && fnmatch("*/lib/cprof-[0-9]*/bin/cprof", target, 0) == 0;
}

int prefix_link(const struct prefix *prefix, const char *folder, const char *path)
{
    /* A relative link lets the prefix move, but leads astray when bin is itself a link to elsewhere. */
    auto_free char *lib_from_bin = text_format("%s/../lib", prefix->bin);
    const char *lib = path_same(lib_from_bin, prefix->lib) ? "../lib" : prefix->lib;
    auto_free char *target = text_format("%s/%s/bin/cprof", lib, text_basename(folder));
    return symlink(target, path);
}

bool prefix_links_to(const struct prefix *prefix, const char *folder)
{
    auto_free char *target = file_link_target(prefix->command);
    auto_free char *tail = text_format("/lib/%s/bin/cprof", text_basename(folder));
    return target && text_ends(target, tail);
}

/* The file that a shell would run for `cprof`, or NULL. */
static char *find_on_path(void)
{
    auto_free char *path = xstrdup(getenv("PATH") ?: "");
    for (char *rest = path, *folder; (folder = strsep(&rest, ":"));) {
        auto_free char *candidate = text_format("%s/cprof", folder);
        if (*folder == '/' && access(candidate, X_OK) == 0)
            return steal(candidate);
    }
    return NULL;
}

/* Prints text for use inside a shell's double quotes. */
static void print_escaped(const char *text)
{
    for (; *text; text++) {
        if (*text == '!')
            fputs("\"'!'\"", stdout);
        else
            printf("%s%c", strchr("\"$\\`", *text) ? "\\" : "", *text);
    }
}

void prefix_explain_path(const struct prefix *prefix)
{
    auto_free char *found = find_on_path();
    if (found && path_same(found, prefix->command)) {
        puts("Next, see what can be profiled here:\n\n    cprof doctor");
    } else if (strchr(prefix->bin, ':')) {
        fputs("PATH cannot hold a folder with a colon in its name, so give the full path:\n\n    \"", stdout);
        print_escaped(prefix->command);
        puts("\" doctor");
    } else {
        if (found)
            printf("Another cprof comes first on your PATH: %s\n", found);
        fputs("Put cprof on your PATH (to keep it there, add the line to ~/.profile), then try it:\n\n"
              "    export PATH=\"",
              stdout);
        print_escaped(prefix->bin);
        puts(":$PATH\"\n    cprof doctor");
    }
}
