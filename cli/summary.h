/* The one screen that `profile` ends with and `stats` prints. */
#pragma once

#include "analysis/filters.h"

#include <stdio.h>

void summary_print(FILE *out, const struct view *view);
