/* An open ELF file, or the kernel's vdso. It is read and never mapped: the job may overwrite it at any time.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct build_id {
    uint32_t length; /* 0 when there is none */
    unsigned char bytes[32];
};

/* A zeroed one is closed. Each is for one thread. */
struct elf_file {
    Elf *elf;
    int fd;
    struct timespec modified; /* when it was opened */
    char *image;              /* of the vdso, which has no descriptor */
    size_t image_size;
};

/* False unless it is a regular file with code for this processor. */
bool elf_file_open(struct elf_file *file, const char *path);
/* The job's vdso is the same as ours. */
bool elf_file_open_vdso(struct elf_file *file);
bool elf_file_duplicate(struct elf_file *copy, const struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* Whether it has been written to since it was opened. */
bool elf_file_changed(const struct elf_file *file);
/* Returns how many bytes there were. */
size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size);
struct build_id elf_file_build_id(const struct elf_file *file);
bool elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

bool build_id_equal(const struct build_id *a, const struct build_id *b);
