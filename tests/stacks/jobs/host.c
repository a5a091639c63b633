/* host SECONDS LIBRARY...: loads each library, runs it for that long and unloads it.
 * One marked -LIBRARY is deleted before it is loaded, and one marked +LIBRARY a while after. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    for (int i = 2; i < count; i++) {
        char mark = *arguments[i], held[32];
        const char *path = arguments[i] + (mark == '-' || mark == '+');
        if (mark == '-') {
            snprintf(held, sizeof held, "/proc/self/fd/%d", open(path, O_RDONLY));
            unlink(path);
            path = held;
        }
        void *library = dlopen(path, RTLD_NOW);
        if (!library)
            return 1;
        if (mark == '+') {
            sleep(1);
            unlink(path);
        }
        void (*enter)(double) = (void (*)(double))dlsym(library, "enter");
        printf("%p\n", (void *)enter);
        enter(strtod(arguments[1], NULL));
        dlclose(library);
    }
    return 0;
}
