/* Small files, and the files installed beside the running program. */
#pragma once

#include <stddef.h>

/* A whole file followed by a NUL, or NULL with errno set. `length` may be NULL. */
char *file_read(const char *path, size_t *length);
/* The same, for a path built from a format. */
char *file_readf(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Returns 0, or -1 with errno set. */
int file_write_all(int fd, const void *bytes, size_t length);
/* Where a symbolic link points, or NULL with errno set. */
char *file_link_target(const char *path);
/* Our pid as /proc shows it, which is not getpid()'s where /proc belongs to an outer PID namespace. */
unsigned file_own_pid(void);

#define AGENT_FILE "lib/libcprof-agent.so"
#define GPU_HELPER_FILE "libexec/cprof-gpu"
#define CUPTI_BUNDLE_FOLDER "lib/cupti"

/* The path of a file of the installation, found from the program's own so that the folder can move. */
char *file_installed(const char *relative);
