#include "runtime/supervisor/stacks/elf_file.h"

#include "base/memory.h"
#include "base/text.h"
#include "runtime/supervisor/stacks/machine.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static bool adopt(struct elf_file *file, int fd)
{
    struct stat status;
    GElf_Ehdr header;
    *file = (struct elf_file){0};
    if (fd < 0)
        return false;
    Elf *elf = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    if (elf && gelf_getehdr(elf, &header) && header.e_machine == MACHINE &&
        gelf_getclass(elf) == ELFCLASS64) {
        *file = (struct elf_file){.elf = elf, .fd = fd, .modified = status.st_mtim};
        return true;
    }
    elf_end(elf);
    close(fd);
    return false;
}

bool elf_file_open(struct elf_file *file, const char *path)
{
    struct stat status;
    /* Opening a device can have effects of its own. */
    bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return adopt(file, is_regular ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1);
}

bool elf_file_open_vdso(struct elf_file *file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    *file = (struct elf_file){.fd = -1};
    if (!header)
        return false;
    file->image_size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    file->image = memcpy(xcalloc(1, file->image_size), header, file->image_size);
    file->elf = elf_memory(file->image, file->image_size);
    if (!file->elf)
        free(steal(file->image));
    return file->elf;
}

bool elf_file_duplicate(struct elf_file *copy, const struct elf_file *file)
{
    if (file->image)
        return elf_file_open_vdso(copy);
    bool opened = adopt(copy, file->elf ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1);
    copy->modified = file->modified;
    return opened;
}

void elf_file_close(struct elf_file *file)
{
    if (file->elf && !file->image)
        close(file->fd);
    elf_end(file->elf);
    free(file->image);
    *file = (struct elf_file){0};
}

bool elf_file_changed(const struct elf_file *file)
{
    struct stat now;
    return file->elf && !file->image && fstat(file->fd, &now) == 0 &&
           (now.st_mtim.tv_sec != file->modified.tv_sec || now.st_mtim.tv_nsec != file->modified.tv_nsec);
}

size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size)
{
    if (!file->image) {
        ssize_t length = file->elf ? pread(file->fd, to, size, (off_t)offset) : -1;
        return length < 0 ? 0 : length;
    }
    if (offset >= file->image_size)
        return 0;
    size_t length = size < file->image_size - offset ? size : file->image_size - offset;
    memcpy(to, file->image + offset, length);
    return length;
}

struct build_id elf_file_build_id(const struct elf_file *file)
{
    struct build_id id = {0};
    const void *bytes;
    ssize_t length = dwelf_elf_gnu_build_id(file->elf, &bytes);
    if (length > 0) {
        id.length = (size_t)length < sizeof id.bytes ? (size_t)length : sizeof id.bytes;
        memcpy(id.bytes, bytes, id.length);
    }
    return id;
}

bool elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *found =
            gelf_getshdr(section, header) ? elf_strptr(file->elf, names, header->sh_name) : NULL;
        if (found && text_equal(found, name) && header->sh_type != SHT_NOBITS)
            return true;
    }
    return false;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0;
}
