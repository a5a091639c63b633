#include "report/writer.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/memory.h"
#include "report/block.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum {
    MAX_PENDING_BYTES = 64 << 20,
    /* Beyond this the writer forgets which strings it has stored, and stores them again as they recur. */
    MAX_REMEMBERED_BYTES = 16 << 20,
    BYTES_TO_REMEMBER_ONE = 96,
};

struct report_writer {
    pthread_mutex_t lock; /* guards all down to `archive` */
    struct block pending;
    size_t pending_bytes;
    int64_t dropped;
    struct intern strings;
    size_t remembered_bytes;
    string_id forgotten;

    struct archive *archive;
    int fd;
    int failure; /* the errno of the first write that failed */
    struct block writing;
    unsigned blocks;
    buffer out; /* what libarchive has produced of the current member */
};

static la_ssize_t collect(struct archive *archive, void *writer, const void *bytes, size_t length)
{
    (void)archive;
    buffer_append(&((struct report_writer *)writer)->out, bytes, length);
    return (la_ssize_t)length;
}

static void write_collected(struct report_writer *writer)
{
    if (!writer->failure && file_write_all(writer->fd, writer->out.items, writer->out.count) < 0)
        writer->failure = errno;
    writer->out.count = 0;
}

static void write_member(struct report_writer *writer, const char *name, const void *bytes, size_t length)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_perm(entry, 0600);
    archive_entry_set_size(entry, (la_int64_t)length);
    archive_entry_set_mtime(entry, time(NULL), 0);
    archive_write_header(writer->archive, entry);
    archive_write_data(writer->archive, bytes, length);
    archive_write_finish_entry(writer->archive);
    archive_entry_free(entry);
    write_collected(writer);
}

static int release(struct report_writer *writer, struct error *error)
{
    int failure = writer->failure;
    archive_write_free(writer->archive);
    block_free(&writer->pending);
    block_free(&writer->writing);
    intern_free(&writer->strings);
    array_free(&writer->out);
    free(writer);
    return failure ? error_set(error, "%s", strerror(failure)) : 0;
}

struct report_writer *report_create(int fd, cJSON *manifest, struct error *error)
{
    struct report_writer *writer = xcalloc(1, sizeof *writer);
    pthread_mutex_init(&writer->lock, NULL);
    writer->fd = fd;
    writer->archive = archive_write_new();
    archive_write_set_format_ustar(writer->archive);
    archive_write_set_bytes_per_block(writer->archive, 0);
    archive_write_open(writer->archive, writer, NULL, collect, NULL);

    cJSON_AddStringToObject(manifest, "format", REPORT_FORMAT);
    cJSON_AddNumberToObject(manifest, "format_version", REPORT_FORMAT_VERSION);
    auto_free char *text = cJSON_PrintUnformatted(manifest);
    write_member(writer, REPORT_MANIFEST, text, strlen(text));
    if (!writer->failure)
        return writer;
    release(writer, error);
    return NULL;
}

string_id report_string(struct report_writer *writer, const char *text)
{
    size_t length = strnlen(text, REPORT_MAX_TEXT);
    if (!length)
        return 0;
    pthread_mutex_lock(&writer->lock);
    if (writer->remembered_bytes > MAX_REMEMBERED_BYTES) {
        writer->forgotten += writer->strings.strings.count;
        writer->remembered_bytes = 0;
        intern_free(&writer->strings);
    }
    size_t known = intern_limit(&writer->strings);
    string_id id = writer->forgotten + intern_bytes(&writer->strings, text, length);
    if (intern_limit(&writer->strings) > known) {
        writer->remembered_bytes += length + BYTES_TO_REMEMBER_ONE;
        writer->pending_bytes += length;
        if (writer->pending_bytes < 2 * MAX_PENDING_BYTES)
            *array_push(&writer->pending.strings) = (struct block_string){id, xstrndup(text, length)};
    }
    pthread_mutex_unlock(&writer->lock);
    return id;
}

void report_add(struct report_writer *writer, enum report_table table, const void *row)
{
    size_t size = report_schemas[table].row_size;
    pthread_mutex_lock(&writer->lock);
    if (table < EVENT_TABLE_COUNT && writer->pending_bytes >= MAX_PENDING_BYTES) {
        writer->dropped++;
    } else {
        buffer_append(&writer->pending.rows[table], row, size);
        writer->pending_bytes += size;
    }
    pthread_mutex_unlock(&writer->lock);
}

void report_loss(struct report_writer *writer, const char *source, int64_t count, const char *reason)
{
    if (count > 0)
        report_add(writer, TABLE_LOSSES,
                   &(struct loss_row){report_string(writer, source), report_string(writer, reason), count});
}

void report_flush(struct report_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct block full = writer->pending;
    writer->pending = writer->writing;
    writer->writing = full;
    size_t bytes = writer->pending_bytes;
    int64_t dropped = writer->dropped;
    writer->pending_bytes = writer->dropped = 0;
    pthread_mutex_unlock(&writer->lock);

    report_loss(writer, "report", dropped,
                "the report could not be written as fast as events came; put it on a local disk with -o");
    if (bytes && !writer->failure) {
        buffer encoded = {0};
        auto_free char *name = text_format(REPORT_BLOCK_PREFIX "%06u", ++writer->blocks);
        block_encode(&writer->writing, &encoded);
        write_member(writer, name, encoded.items, encoded.count);
        array_free(&encoded);
    }
    block_clear(&writer->writing);
}

int report_close(struct report_writer *writer, struct error *error)
{
    do
        report_flush(writer);
    while (writer->pending_bytes);
    write_member(writer, REPORT_END, "", 0);
    archive_write_close(writer->archive);
    write_collected(writer);
    /* NFS reports a full quota only now. */
    if (close(writer->fd) < 0 && !writer->failure)
        writer->failure = errno;
    return release(writer, error);
}
