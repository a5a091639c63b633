/* What a shell can offer as an option's value, told from the name that help gives the value. */
#pragma once

#include "cli/command.h"

bool value_is_path(const struct option_spec *option);
/* The words that it can be, with a space between them; empty for free text. The caller frees them. */
char *value_choices(const struct option_spec *option);
