#include "installer/payload.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "installer/folder.h"
#include "installer/trailer.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static int unpack(payload *files, const char *bytes, size_t length, struct error *error)
{
    struct archive *archive = archive_read_new();
    struct archive_entry *entry;
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_tar(archive);
    int status = archive_read_open_memory(archive, bytes, length);
    while (status == ARCHIVE_OK && (status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK) {
        struct payload_file *file = array_push(files);
        file->name = xstrdup(archive_entry_pathname(entry));
        file->mode = archive_entry_perm(entry);
        file->length = archive_entry_size(entry);
        file->bytes = xrealloc(NULL, file->length);
        if (archive_read_data(archive, file->bytes, file->length) != (la_ssize_t)file->length)
            status = ARCHIVE_FATAL;
    }
    if (status != ARCHIVE_EOF)
        error_set(error, "cannot unpack this file (%s); download it again", archive_error_string(archive));
    archive_read_free(archive);
    return status == ARCHIVE_EOF ? 0 : -1;
}

int payload_load(payload *files, struct error *error)
{
    size_t length;
    auto_free char *self = file_read("/proc/self/exe", &length);
    if (!self)
        self = file_read((const char *)getauxval(AT_EXECFN), &length);
    if (!self)
        return error_set(error, "cannot read this file (%m); it needs read as well as execute permission");

    struct trailer trailer = {0};
    if (length > sizeof trailer)
        memcpy(&trailer, self + length - sizeof trailer, sizeof trailer);
    if (memcmp(trailer.magic, TRAILER_MAGIC, sizeof trailer.magic) != 0)
        return error_set(error, "this file is incomplete (its end is missing); download it again");
    size_t end = length - sizeof trailer;
    if (crc32_z(0, (const Bytef *)self, length - sizeof trailer.checksum) != trailer.checksum ||
        trailer.payload_length > end)
        return error_set(error, "this file is damaged (its checksum is wrong); download it again");
    return unpack(files, self + end - trailer.payload_length, trailer.payload_length, error);
}

size_t payload_size(const payload *files)
{
    size_t size = 0;
    array_each (file, files)
        size += file->length;
    return size;
}

int payload_write(const payload *files, const char *folder)
{
    array_each (file, files) {
        auto_free char *path = text_format("%s/%s", folder, file->name);
        auto_free char *parent = xstrndup(path, text_basename(path) - path);
        if (folder_make(parent, NULL) < 0)
            return -1;
        /* A network file system may admit to being full only at the fsync. */
        auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode);
        if (fd < 0 || file_write_all(fd, file->bytes, file->length) < 0 || fsync(fd) < 0)
            return -1;
    }
    return 0;
}

bool payload_matches(const payload *files, const char *folder)
{
    array_each (file, files) {
        auto_free char *path = text_format("%s/%s", folder, file->name);
        size_t length;
        auto_free char *bytes = file_read(path, &length);
        if (!bytes || length != file->length || memcmp(bytes, file->bytes, length) != 0)
            return false;
        if (file->mode & S_IXUSR && access(path, X_OK) < 0)
            return false;
    }
    return true;
}

void payload_free(payload *files)
{
    array_each (file, files) {
        free(file->name);
        free(file->bytes);
    }
    array_free(files);
}
