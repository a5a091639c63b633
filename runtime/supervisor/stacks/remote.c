#include "runtime/supervisor/stacks/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static ssize_t fetch(struct remote *remote, uint64_t address, void *to)
{
    if (remote->has_process_vm_readv)
        return process_vm_readv((pid_t)remote->pid, &(struct iovec){to, REMOTE_BLOCK}, 1,
                                &(struct iovec){(void *)address, REMOTE_BLOCK}, 1, 0);
    if (remote->fd < 0) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%u/mem", remote->pid);
        remote->fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    return remote->fd < 0 ? -1 : pread(remote->fd, to, REMOTE_BLOCK, (off_t)address);
}

static const unsigned char *block_at(struct remote *remote, uint64_t number)
{
    size_t slot = number % REMOTE_BLOCKS;
    if (!number || remote->held[slot] == number)
        return number ? remote->blocks[slot] : NULL;
    ssize_t length = fetch(remote, number * REMOTE_BLOCK, remote->blocks[slot]);
    if (length < 0 && (errno == EPERM || errno == EACCES || errno == ENOSYS))
        remote->refusal = errno;
    remote->held[slot] = length == REMOTE_BLOCK ? number : 0;
    return remote->held[slot] ? remote->blocks[slot] : NULL;
}

static bool read_remote(struct cpython_memory *memory, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0, length; done < size; done += length) {
        size_t within = (address + done) % REMOTE_BLOCK;
        const unsigned char *block = block_at((struct remote *)memory, (address + done) / REMOTE_BLOCK);
        if (!block)
            return false;
        length = size - done < REMOTE_BLOCK - within ? size - done : REMOTE_BLOCK - within;
        memcpy((char *)to + done, block + within, length);
    }
    return true;
}

void remote_begin(struct remote *remote, uint32_t pid)
{
    remote->memory.read = read_remote;
    remote->pid = pid;
    remote->fd = -1;
    remote->refusal = 0;
    remote_forget(remote);
}

void remote_forget(struct remote *remote)
{
    memset(remote->held, 0, sizeof remote->held);
}

void remote_end(struct remote *remote)
{
    if (remote->fd >= 0)
        close(remote->fd);
    remote->fd = -1;
}
