#include "linux/target_memory.h"

#include "linux/procfs.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

static bool read_target(const struct memory *memory, uint64_t address, void *bytes, size_t length)
{
    pid_t tid = (pid_t)memory->owner;
    struct iovec local = {bytes, length};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
    struct iovec remote = {(void *)(uintptr_t)address, length};

    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)length;
}

struct memory target_memory(pid_t tid)
{
    return (struct memory){read_target, tid};
}

static bool read_file(const struct memory *memory, uint64_t address, void *bytes, size_t length)
{
    struct memory_file *file = (struct memory_file *)(intptr_t)memory->owner;

    if (!file->is_open) {
        file->fd = proc_open(file->tid, "mem", O_RDONLY);
        file->is_open = file->fd >= 0;
    }
    if (file->is_open)
        return pread(file->fd, bytes, length, (off_t)address) == (ssize_t)length;

    /* The file's permissions can refuse a tracer that has CAP_SYS_PTRACE alone. */
    struct memory direct = target_memory(file->tid);
    return direct.read(&direct, address, bytes, length);
}

struct memory memory_file_use(struct memory_file *file, pid_t pid, pid_t tid)
{
    if (file->pid != pid)
        memory_file_forget(file, file->pid);
    file->pid = pid;
    file->tid = tid;
    return (struct memory){read_file, (intptr_t)file};
}

void memory_file_forget(struct memory_file *file, pid_t pid)
{
    if (file->pid != pid)
        return;
    if (file->is_open)
        close(file->fd);
    *file = (struct memory_file){0};
}
