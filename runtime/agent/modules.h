/* Follows the libraries that a process loads, without wrapping dlopen. */
#pragma once

/* Tells of those loaded so far, and from now on of each new one. */
void modules_start(void);
