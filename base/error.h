/* The error convention: a function that can fail takes a `struct error *` last and returns -1 or NULL,
 * leaving in it a message for the user that names the cause and, where there is one, the cure. */
#pragma once

struct error {
    char text[2048];
};

/* Both return -1 and keep errno, so `%m` works and callers may still inspect it. */
int error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Puts "context: " before the message. */
int error_wrap(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
