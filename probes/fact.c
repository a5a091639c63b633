#include "probes/fact.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>

struct fact *facts_add(fact_list *facts, const char *id, enum fact_status status, const char *evidence, ...)
{
    int saved = errno;
    va_list arguments;
    va_start(arguments, evidence);
    struct fact made = {.status = status, .evidence = text_vformat(evidence, arguments)};
    va_end(arguments);
    made.remedy = xstrdup("");
    snprintf(made.id, sizeof made.id, "%s", id);
    struct fact *fact = array_push(facts);
    *fact = made;
    errno = saved;
    return fact;
}

const struct fact *facts_find(const fact_list *facts, const char *id)
{
    array_each (fact, facts)
        if (text_equal(fact->id, id))
            return fact;
    return NULL;
}

void facts_truncate(fact_list *facts, size_t count)
{
    for (; facts->count > count; facts->count--) {
        struct fact *fact = array_last(facts);
        array_each (value, &fact->values)
            free(value->text);
        array_free(&fact->values);
        free(fact->evidence);
        free(fact->remedy);
    }
}

void facts_free(fact_list *facts)
{
    facts_truncate(facts, 0);
    array_free(facts);
}

void fact_advise(struct fact *fact, const char *remedy, ...)
{
    va_list arguments;
    va_start(arguments, remedy);
    char *text = text_vformat(remedy, arguments);
    va_end(arguments);
    free(fact->remedy);
    fact->remedy = text;
}

void fact_set_text(struct fact *fact, const char *name, const char *text)
{
    struct fact_value *value = array_push(&fact->values);
    snprintf(value->name, sizeof value->name, "%s", name);
    value->text = xstrdup(text);
}

void fact_set_number(struct fact *fact, const char *name, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    fact_set_text(fact, name, text);
}

const char *fact_text(const struct fact *fact, const char *name)
{
    for (size_t i = fact ? fact->values.count : 0; i-- > 0;)
        if (text_equal(fact->values.items[i].name, name))
            return fact->values.items[i].text;
    return "";
}

int64_t fact_number(const struct fact *fact, const char *name)
{
    return strtoll(fact_text(fact, name), NULL, 10);
}

const char *fact_status_name(enum fact_status status)
{
    static const char *const names[] = {"ok", "limited", "blocked", "absent"};
    return names[status];
}
