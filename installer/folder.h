/* Making, replacing and removing folders. Whatever can fail returns 0, or -1 with errno set. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

typedef ARRAY(char *) path_list;

/* Like mkdir -p. Appends the folders that were new to `made`, unless that is NULL. */
int folder_make(const char *path, path_list *made);
/* Removes those of the folders that are empty, last first. Keeps errno. */
void folder_unmake(const path_list *made);
/* Like rm -r: follows no link. */
int folder_remove(const char *path);
/* Renames `from` to `to`. Whatever was there ends up at `from` or at `aside`. */
int folder_replace(const char *from, const char *to, const char *aside);
/* The paths of the entries whose names start with `start`, in version order. */
path_list folder_list(const char *path, const char *start);
/* Whether both paths lead to one existing file or folder. */
bool path_same(const char *a, const char *b);
void path_list_free(path_list *paths);

#define auto_paths __attribute__((cleanup(path_list_free)))
