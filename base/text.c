#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>

void buffer_append(buffer *to, const void *bytes, size_t length)
{
    array_reserve(to, to->count + length + 1);
    if (length)
        memcpy(to->items + to->count, bytes, length);
    to->count += length;
    to->items[to->count] = '\0';
}

static void append_formatted(buffer *to, const char *format, va_list arguments)
{
    int saved = errno;
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    if (length >= 0) {
        array_reserve(to, to->count + length + 1);
        errno = saved;
        to->count += vsnprintf(to->items + to->count, length + 1, format, again);
    }
    va_end(again);
    errno = saved;
}

void buffer_format(buffer *to, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_formatted(to, format, arguments);
    va_end(arguments);
}

char *buffer_take(buffer *from)
{
    buffer_append(from, "", 0);
    char *text = from->items;
    *from = (buffer){0};
    return text;
}

char *text_vformat(const char *format, va_list arguments)
{
    buffer text = {0};
    append_formatted(&text, format, arguments);
    return buffer_take(&text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_trim(char *text)
{
    size_t start = 0, end = strlen(text);
    while (end && isspace((unsigned char)text[end - 1]))
        end--;
    while (start < end && isspace((unsigned char)text[start]))
        start++;
    memmove(text, text + start, end - start);
    text[end - start] = '\0';
    return text;
}

int64_t text_field(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (text_starts(line, key))
            return strtoll(line + strlen(key), NULL, 10);
    }
    return -1;
}
