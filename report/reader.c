#include "report/reader.h"

#include "base/memory.h"
#include "base/progress.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct report_reader {
    int fd;
    struct archive *archive;
    buffer member;
    struct block block;
    struct block still_open; /* the last block's provisional events */
    int64_t position;        /* in the file */
    bool complete, exhausted;
};

static bool read_member(struct report_reader *reader, struct archive_entry *entry, int64_t limit)
{
    la_int64_t size = archive_entry_size(entry);
    if (size < 0 || size > limit)
        return false;
    array_reserve(&reader->member, size + 1);
    reader->member.count = size;
    return archive_read_data(reader->archive, reader->member.items, size) == size;
}

static const char *name_of(struct archive_entry *entry)
{
    const char *name = archive_entry_pathname(entry);
    return name ? name : "";
}

static cJSON *read_manifest(struct report_reader *reader, const char *path, struct error *error)
{
    struct stat status;
    if (reader->fd < 0 || fstat(reader->fd, &status) < 0) {
        error_set(error, "cannot open %s: %m", path);
        return NULL;
    }
    struct archive_entry *entry;
    if (S_ISDIR(status.st_mode) || archive_read_open_fd(reader->archive, reader->fd, 1 << 16) != ARCHIVE_OK ||
        archive_read_next_header(reader->archive, &entry) != ARCHIVE_OK ||
        !text_equal(name_of(entry), REPORT_MANIFEST)) {
        error_set(error, "%s is %s; give the NAME.cprof file that 'cprof profile' wrote", path,
                  S_ISDIR(status.st_mode)                      ? "a folder, not a cprof report"
                  : S_ISREG(status.st_mode) && !status.st_size ? "empty, not a cprof report"
                                                               : "not a cprof report");
        return NULL;
    }
    cJSON *manifest = read_member(reader, entry, REPORT_MAX_MANIFEST)
                          ? cJSON_ParseWithLength(reader->member.items, reader->member.count)
                          : NULL;
    const char *format = cJSON_GetStringValue(cJSON_GetObjectItem(manifest, "format"));
    if (format && text_equal(format, REPORT_FORMAT))
        return manifest;
    error_set(error, "%s is not a cprof report, or its manifest is cut short or damaged; copy it again",
              path);
    cJSON_Delete(manifest);
    return NULL;
}

struct report_reader *report_open(const char *path, cJSON **manifest, struct error *error)
{
    struct report_reader *reader = xcalloc(1, sizeof *reader);
    reader->archive = archive_read_new();
    archive_read_support_format_tar(reader->archive);
    archive_read_support_filter_gzip(reader->archive);
    struct stat status;
    progress_begin("reading the report", stat(path, &status) == 0 ? status.st_size : 0);
    reader->fd = open(path, O_RDONLY | O_CLOEXEC);
    *manifest = read_manifest(reader, path, error);
    if (*manifest)
        return reader;
    report_reader_free(reader);
    return NULL;
}

static bool read_block(struct report_reader *reader, struct archive_entry *entry, report_problem *problem,
                       void *context)
{
    struct error error = {"it is cut short"};
    buffer skipped = {0};
    block_clear(&reader->block);
    bool intact =
        read_member(reader, entry, REPORT_MAX_BLOCK) &&
        block_decode(reader->member.items, reader->member.count, &reader->block, &skipped, &error) == 0;
    auto_free char *unknown = buffer_take(&skipped);
    if (!intact) {
        error_wrap(&error, "%.40s was skipped", name_of(entry));
        problem(context, error.text);
    }
    for (char *rest = unknown, *part; intact && *(part = strsep(&rest, "\n"));) {
        auto_free char *description = text_format("%s was skipped; a newer cprof reads it", part);
        problem(context, description);
    }
    return intact;
}

static struct block *last_words(struct report_reader *reader)
{
    reader->exhausted = true;
    return reader->complete || block_is_empty(&reader->still_open) ? NULL : &reader->still_open;
}

struct block *report_next(struct report_reader *reader, report_problem *problem, void *context)
{
    if (reader->exhausted)
        return NULL;
    /* After a damaged header libarchive tries each 512 bytes that follow, until one is a header again. */
    for (bool searching = false;;) {
        struct archive_entry *entry;
        int status = archive_read_next_header(reader->archive, &entry);
        if (status == ARCHIVE_RETRY && !searching)
            problem(context, "a block with a damaged header was skipped");
        searching = status == ARCHIVE_RETRY;
        if (searching)
            continue;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return last_words(reader);

        int64_t position = archive_filter_bytes(reader->archive, -1);
        progress_advance(position - reader->position);
        reader->position = position;

        const char *name = name_of(entry);
        if (text_equal(name, REPORT_END)) {
            reader->complete = true;
        } else if (!text_starts(name, REPORT_BLOCK_PREFIX)) {
            auto_free char *description =
                text_format("the member '%.80s' was skipped; a newer cprof may read it", name);
            problem(context, description);
        } else if (read_block(reader, entry, problem, context)) {
            block_clear(&reader->still_open);
            block_move_provisional(&reader->still_open, &reader->block);
            return &reader->block;
        }
    }
}

bool report_is_complete(const struct report_reader *reader)
{
    return reader->complete;
}

void report_reader_free(struct report_reader *reader)
{
    progress_end();
    archive_read_free(reader->archive);
    cleanup_close(&reader->fd);
    array_free(&reader->member);
    block_free(&reader->block);
    block_free(&reader->still_open);
    free(reader);
}
