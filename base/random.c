#include "base/random.h"

#include "base/clock.h"
#include "base/memory.h"

#include <fcntl.h>
#include <unistd.h>

uint64_t random_number(void)
{
    uint64_t number;
    auto_close int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, &number, sizeof number) == sizeof number)
        return number;
    return (uint64_t)clock_read(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
}
