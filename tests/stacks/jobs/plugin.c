/* A library whose export spends its time in a function that is not exported, and is named by -DINNER. */
#include "tests/stacks/jobs/burn.h"

#ifndef INNER
#define INNER inner
#endif

void neighbour(void);
void enter(double seconds);

void neighbour(void)
{
}

static NAMED void INNER(double seconds)
{
    burn(seconds);
}

void enter(double seconds)
{
    INNER(seconds);
}
