/* Strings: formatting, building and testing them. */
#pragma once

#include "base/array.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

/* Bytes that grow. Once anything has been appended, a NUL follows the last of them. */
typedef ARRAY(char) buffer;

void buffer_append(buffer *to, const void *bytes, size_t length);
void buffer_format(buffer *to, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Hands the text over to the caller, never as NULL, and leaves the buffer empty. */
char *buffer_take(buffer *from);

/* sprintf into new memory. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *text_vformat(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
/* The part after the last slash. */
const char *text_basename(const char *path);
/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && text_equal(text + length - tail, suffix);
}

/* The number after `key` on the line that starts with it, as in /proc and cgroup files; -1 when there is no
 * such line or no text. */
int64_t text_field(const char *text, const char *key);
