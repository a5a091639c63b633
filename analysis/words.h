/* Figures and names as people read them. */
#pragma once

#include "base/text.h"

/* Returned by value, so that several fit in one printf: say_time(ns).text */
struct words {
    char text[48];
};

struct words say_time(int64_t nanoseconds); /* 1.23 ms */
struct words say_bytes(int64_t bytes);      /* 12.0 MiB */
struct words say_count(int64_t count);      /* 12,345 */
struct words say_share(double share);       /* 12.3% */
struct words say_signal(int number);        /* signal 11 (SIGSEGV, a segfault) */

static inline double share_of(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : 0;
}

/* The character at `*text`, which it moves past. A byte that is no part of valid UTF-8 gives -1. */
int32_t utf8_take(const char **text);
/* A copy in which each byte that is no part of valid UTF-8 has become U+FFFD. */
char *text_valid_utf8(const char *text);
/* Appends text with control characters and invalid bytes spelled out, so that a terminal only shows it. */
void append_printable(buffer *to, const char *text);
/* How many columns of a terminal printable text takes. */
size_t text_columns(const char *text);
/* Printable text of at most `columns`, in new memory. A C++ name loses its arguments and then its template
 * arguments before it is cut. */
char *text_shorten(const char *text, size_t columns);
