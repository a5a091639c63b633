/* What a probe found out. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

enum fact_status {
    FACT_OK,
    FACT_LIMITED, /* works, with less than it could */
    FACT_BLOCKED, /* exists, and something refuses it */
    FACT_ABSENT,
};

/* Something measured, for programs. Evidence is for people, and is never parsed. Any fact may have "brief",
 * its evidence in a few words; "refused_by"; and "optional", when only a mode that is on request needs it. */
struct fact_value {
    char name[24];
    char *text;
};

struct fact {
    char id[32];
    enum fact_status status;
    char *evidence;
    char *remedy; /* empty when nothing needs curing */
    ARRAY(struct fact_value) values;
};

typedef ARRAY(struct fact) fact_list;

/* The new fact, which stays where it is until the next is added. */
struct fact *facts_add(fact_list *facts, const char *id, enum fact_status status, const char *evidence, ...)
    __attribute__((format(printf, 4, 5), returns_nonnull));
/* The first with this id, or NULL. The functions below that read a fact accept NULL. */
const struct fact *facts_find(const fact_list *facts, const char *id);
/* Frees all but the first `count`. */
void facts_truncate(fact_list *facts, size_t count);
void facts_free(fact_list *facts);

void fact_advise(struct fact *fact, const char *remedy, ...) __attribute__((format(printf, 2, 3)));
void fact_set_text(struct fact *fact, const char *name, const char *text);
void fact_set_number(struct fact *fact, const char *name, int64_t number);
/* A value that was never set is "", or 0. */
const char *fact_text(const struct fact *fact, const char *name);
int64_t fact_number(const struct fact *fact, const char *name);
const char *fact_status_name(enum fact_status status);

static inline bool fact_works(const struct fact *fact)
{
    return fact && fact->status <= FACT_LIMITED;
}
