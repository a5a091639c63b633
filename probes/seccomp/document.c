#include "probes/seccomp/document.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>

/* The next number of a valid JSON text. Moves `*text` past it. */
static char *next_number(const char **text)
{
    const char *at = *text;
    for (bool quoted = false; *at && (quoted || (*at != '-' && !isdigit((unsigned char)*at))); at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (*at == '\\')
            at++;
    }
    size_t length = strspn(at, "+-.0123456789eE");
    *text = at + length;
    return xstrndup(at, length);
}

static void respell_numbers(cJSON *item, const char **text)
{
    for (; item; item = item->next) {
        if (cJSON_IsNumber(item)) {
            item->type = cJSON_Raw;
            item->valuestring = next_number(text);
        }
        respell_numbers(item->child, text);
    }
}

/* The comma that stands before a closing bracket at or just before `mistake`, or NULL. */
static const char *trailing_comma(const char *text, const char *mistake)
{
    const char *at = mistake;
    if (at > text && (at[-1] == '}' || at[-1] == ']'))
        at--;
    if (*at != '}' && *at != ']')
        return NULL;
    while (at > text && isspace((unsigned char)at[-1]))
        at--;
    return at > text && at[-1] == ',' ? at - 1 : NULL;
}

static void locate_mistake(const char *path, const char *text, const char *mistake, struct error *error)
{
    const char *comma = trailing_comma(text, mistake);
    mistake = comma ? comma : mistake;
    int line = 1, column = 1;
    for (const char *at = text; at < mistake; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
    }
    if (comma)
        error_set(error, "%s: line %d, column %d: JSON allows no comma after the last item", path, line,
                  column);
    else if (mistake[strspn(mistake, " \t\r\n")])
        error_set(
            error, "%s: line %d, column %d: not valid JSON, at or just before '%.*s'", path, line, column,
            (int)strnlen(mistake, strcspn(mistake, "\r\n") < 24 ? strcspn(mistake, "\r\n") : 24), mistake);
    else
        error_set(error, "%s: line %d, column %d: the JSON ends too soon", path, line, column);
}

cJSON *document_read(const char *path, struct error *error)
{
    size_t length;
    auto_free char *content = file_read(path, &length);
    if (!content) {
        error_set(error, "cannot read %s: %m", path);
        return NULL;
    }
    if (strlen(content) != length) {
        error_set(error,
                  "%s is not UTF-8 text, which container runtimes need; if it is UTF-16, convert it "
                  "with iconv -f UTF-16 -t UTF-8",
                  path);
        return NULL;
    }
    const char *text = content + (text_starts(content, "\xef\xbb\xbf") ? 3 : 0), *end = text;
    cJSON *document = cJSON_ParseWithOpts(text, &end, true);
    if (document)
        respell_numbers(document, &text);
    else
        locate_mistake(path, text, end, error);
    return document;
}
