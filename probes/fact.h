/* What a probe found out. */
#pragma once

#include "base/array.h"

enum fact_status {
    FACT_OK,
    FACT_LIMITED, /* works, with less than it could */
    FACT_BLOCKED, /* exists, and something refuses it */
    FACT_ABSENT,
};

struct fact {
    const char *id;
    enum fact_status status;
    char *evidence;
    char *remedy; /* empty when nothing needs curing */
};

typedef ARRAY(struct fact) fact_list;
