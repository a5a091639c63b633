/* The installer's actions. Each prints what it did, or fails and leaves things as they were. */
#pragma once

#include "installer/payload.h"

int install(const payload *files, const char *root, struct error *error);
int uninstall(const char *root, struct error *error);
/* Writes the files into a folder that is new or empty. */
int extract(const payload *files, const char *folder, struct error *error);
