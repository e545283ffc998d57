#include "linux/target_memory.h"

#include "linux/procfs.h"

#include <fcntl.h>
#include <unistd.h>

/* process_vm_readv() would wait for a page that a userfaultfd never supplies; this fails instead.
 */
static bool read_target(const struct memory *memory, uint64_t address, void *bytes, size_t length)
{
    int fd = proc_open((pid_t)memory->owner, "mem", O_RDONLY);

    if (fd < 0)
        return false;
    bool whole = pread(fd, bytes, length, (off_t)address) == (ssize_t)length;
    close(fd);
    return whole;
}

struct memory target_memory(pid_t tid)
{
    return (struct memory){read_target, tid};
}
