/* cprof --generate: the manual page and the shells' completions, made from the tables of commands. */
#pragma once

#include "cli/command.h"

/* Prints "man", "bash" or "zsh", and returns the exit status. `commands` ends with NULL. */
int generate(const char *what, const struct command *const *commands);

void generate_man(const struct command *const *commands);
void generate_bash(const struct command *const *commands);
void generate_zsh(const struct command *const *commands);
