/* Exports what an interpreter from the future would. */
#include "tests/stacks/jobs/burn.h"

#include <unistd.h>

const unsigned long Py_Version = 0x036300f0;
const char *Py_GetVersion(void);

const char *Py_GetVersion(void)
{
    return "3.99.0";
}

int main(void)
{
    burn(0.1);
    return usleep(200000);
}
