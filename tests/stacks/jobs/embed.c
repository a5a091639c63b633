/* embed LIBPYTHON CODE: loads an interpreter late and privately, as a server's plug-in does. */
#include <dlfcn.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    usleep(300000);
    void *python = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!python)
        return 1;
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    int status = ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(arguments[2]);
    ((void (*)(void))dlsym(python, "Py_Finalize"))();
    return status ? status : dlclose(python);
}
