#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int error_set(struct error *error, const char *format, ...)
{
    int saved = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    errno = saved;
    return -1;
}

int error_wrap(struct error *error, const char *format, ...)
{
    int saved = errno;
    struct error cause = *error;
    char context[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    errno = saved;
    return error_set(error, "%s: %s", context, cause.text);
}
