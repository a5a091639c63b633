/* What the trials share. Each prints "NAME VALUE" lines as it goes, so that one which hangs or crashes has
 * still said how far it got. probes/gpu/ reads them. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

enum {
    MISSING_FUNCTION = -1,
};

/* Calls a function of a loaded library, by the exact name of its symbol. */
#define CALL(library, function, ...)                                         \
    ({                                                                       \
        __typeof__(function) *function_ = trial_enter((library), #function); \
        function_ ? (int)function_(__VA_ARGS__) : MISSING_FUNCTION;          \
    })

/* The same, where a failure ends the trial: true when it succeeded, and otherwise it prints "error". */
#define STEP(library, function, ...) trial_check(CALL(library, function, __VA_ARGS__))

void trial_say(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Loads a library, and prints its "path" and "file" or else "load-error". */
void *trial_load(const char *name);
/* Looks a function up, and prints it as "call". */
void *trial_enter(void *library, const char *function);
bool trial_check(int result);
