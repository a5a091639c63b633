/* The --mode and --require options, which `doctor` and `profile` share. */
#pragma once

#include "cli/command.h"
#include "compat/plan.h"

int modes_read(const word_list *modes, const word_list *requirements, struct request *request,
               struct error *error);
/* The part of --help that lists them. */
void modes_explain(FILE *out);
