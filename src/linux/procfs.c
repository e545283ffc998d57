#include "linux/procfs.h"

#include "base/alloc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PATH_ROOM 96
#define READ_STEP 4096
#define START_ROOM 512

/* Places among the numbers that follow the state in /proc/PID/stat. */
#define STAT_PPID 0
#define STAT_FLAGS 5
#define PF_FORKNOEXEC 0x40

void id_list_add(struct id_list *list, int id)
{
    list->ids = grow_array(list->ids, &list->capacity, list->count + 1, sizeof *list->ids);
    list->ids[list->count++] = id;
}

bool id_list_has(const struct id_list *list, int id)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->ids[i] == id)
            return true;
    }
    return false;
}

void id_list_deinit(struct id_list *list)
{
    free(list->ids);
    *list = (struct id_list){0};
}

/* Closes `fd`. */
static int read_whole(int fd, struct buffer *contents)
{
    ssize_t count = 0;

    while ((count = read(fd, buffer_reserve(contents, READ_STEP), READ_STEP)) > 0)
        contents->length += (size_t)count;
    int result = count < 0 ? -errno : 0;
    close(fd);
    return result;
}

/* The kernel escapes newlines in Name, the one value that the target chooses. */
static const char *status_value(const char *text, const char *key)
{
    const char *line = strstr(text, key);

    return line ? line + strlen(key) : "";
}

/* In a chroot or a new PID namespace, root can have a procfs that is mounted nowhere. */
static int make_procfs(void)
{
    int context = (int)syscall(SYS_fsopen, "proc", FSOPEN_CLOEXEC);
    int fd = -1;

    if (context < 0)
        return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    close(context);
    return fd;
}

/* NSpid lists a process's ids from the namespace of that /proc inwards. */
enum proc_mount proc_mount(void)
{
    struct buffer contents = {0};
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    char *rest = NULL;

    if (fd < 0)
        return access("/proc/stat", F_OK) == 0 ? PROC_FOREIGN : PROC_UNMOUNTED;
    read_whole(fd, &contents);
    (void)strtol(status_value(buffer_string(&contents), "\nNSpid:"), &rest, 10);
    bool is_foreign = *rest == '\t';
    buffer_deinit(&contents);
    return is_foreign ? PROC_FOREIGN : PROC_OWN;
}

int proc_folder(void)
{
    static atomic_int folder = -1; /* set once, by the first call */

    if (folder < 0)
        folder = proc_mount() == PROC_OWN ? open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC)
                                          : make_procfs();
    return folder;
}

int proc_open(pid_t tid, const char *name, int flags)
{
    char path[PATH_ROOM];

    (void)snprintf(path, sizeof path, "%d/%s", tid, name);
    int fd = openat(proc_folder(), path, flags | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int proc_read(pid_t tid, const char *name, struct buffer *contents)
{
    int fd = proc_open(tid, name, O_RDONLY);

    return fd < 0 ? fd : read_whole(fd, contents);
}

static signal_bits status_signals(const char *text, const char *key)
{
    return strtoull(status_value(text, key), NULL, 16);
}

static int status_number(const char *text, const char *key)
{
    return (int)strtol(status_value(text, key), NULL, 10);
}

static void parse_status(const char *text, struct proc_status *status)
{
    char *effective = NULL;

    status->state = *status_value(text, "\nState:\t");
    status->tgid = status_number(text, "\nTgid:");
    status->ppid = status_number(text, "\nPPid:");
    status->tracer = status_number(text, "\nTracerPid:");
    status->threads = status_number(text, "\nThreads:");
    status->uid = (uid_t)strtoul(status_value(text, "\nUid:"), &effective, 10);
    status->effective_uid = (uid_t)strtoul(effective, NULL, 10);
    status->is_kernel_thread = status_number(text, "\nKthread:") != 0;
    int filters = status_number(text, "\nSeccomp_filters:");
    status->seccomp_filters = status_number(text, "\nSeccomp:") != 0 ? MAX(filters, 1) : 0;
    status->pending = status_signals(text, "\nSigPnd:") | status_signals(text, "\nShdPnd:");
    status->blocked = status_signals(text, "\nSigBlk:");
    status->ignored = status_signals(text, "\nSigIgn:");
    status->caught = status_signals(text, "\nSigCgt:");
}

int proc_read_status(pid_t tid, struct proc_status *status)
{
    struct buffer contents = {0};
    int result = proc_read(tid, "status", &contents);

    parse_status(buffer_string(&contents), status);
    buffer_deinit(&contents);
    return result;
}

/* As much of the file as fits, as a string. */
static int read_start(pid_t tid, const char *name, char *text, size_t room)
{
    int fd = proc_open(tid, name, O_RDONLY);

    text[0] = '\0';
    if (fd < 0)
        return fd;
    ssize_t length = read(fd, text, room - 1);
    int result = length < 0 ? -errno : 0;
    close(fd);
    text[MAX(length, 0)] = '\0';
    return result;
}

int proc_read_stat(pid_t tid, struct proc_stat *stat)
{
    char text[START_ROOM];
    int result = read_start(tid, "stat", text, sizeof text);
    char *next = strrchr(text, ')');
    long numbers[STAT_FLAGS + 1];

    if (result != 0 || !next || strlen(next) < sizeof ") S")
        return result != 0 ? result : -ESRCH;
    stat->state = next[strlen(") ")];
    next += strlen(") S");
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = strtol(next, &next, 10);
    stat->ppid = (pid_t)numbers[STAT_PPID];
    stat->is_fork = (numbers[STAT_FLAGS] & PF_FORKNOEXEC) != 0;
    return 0;
}

int proc_highest_own_fd(void)
{
    char text[START_ROOM];

    read_start(getpid(), "status", text, sizeof text);
    int room = status_number(text, "\nFDSize:");
    return (room > 0 ? room : (int)sysconf(_SC_OPEN_MAX)) - 1;
}

int proc_read_comm(pid_t tid, char comm[COMM_ROOM])
{
    struct buffer contents = {0};
    int result = proc_read(tid, "comm", &contents);

    if (result == 0 && contents.length > 0)
        text_from_bytes(comm, COMM_ROOM, contents.data, contents.length - 1);
    buffer_deinit(&contents);
    return result;
}

/* Closes `fd`. */
static int list_numbers(int fd, struct id_list *list)
{
    DIR *folder = fdopendir(fd);

    if (!folder) {
        close(fd);
        return -ENOMEM;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (isdigit((unsigned char)entry->d_name[0]))
            id_list_add(list, (int)strtol(entry->d_name, NULL, 10));
    }
    closedir(folder);
    return 0;
}

int proc_list(pid_t tid, const char *folder, struct id_list *list)
{
    int fd = proc_open(tid, folder, O_RDONLY | O_DIRECTORY);

    return fd < 0 ? fd : list_numbers(fd, list);
}

void proc_list_processes(struct id_list *pids)
{
    int fd = openat(proc_folder(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0)
        list_numbers(fd, pids);
}

/* For kernels built without /proc/PID/task/TID/children. */
static void search_for_children(pid_t pid, struct id_list *children)
{
    struct id_list all = {0};

    proc_list_processes(&all);
    for (size_t i = 0; i < all.count; i++) {
        struct proc_status status;
        if (proc_read_status(all.ids[i], &status) == 0 && status.ppid == pid)
            id_list_add(children, all.ids[i]);
    }
    id_list_deinit(&all);
}

void proc_list_children(pid_t pid, struct id_list *children)
{
    struct id_list threads = {0};
    struct buffer contents = {0};

    if (faccessat(proc_folder(), "thread-self/children", F_OK, 0) != 0) {
        search_for_children(pid, children);
        return;
    }
    proc_list(pid, "task", &threads);
    for (size_t i = 0; i < threads.count; i++) {
        char name[PATH_ROOM / 2];
        (void)snprintf(name, sizeof name, "task/%d/children", threads.ids[i]);
        proc_read(pid, name, &contents);
    }
    char *end = NULL;
    for (long child = strtol(buffer_string(&contents), &end, 10); child > 0;
         child = strtol(end, &end, 10))
        id_list_add(children, (int)child);
    buffer_deinit(&contents);
    id_list_deinit(&threads);
}

/* The number in a link such as "socket:[123]". A real file's link starts with a slash. */
static uint64_t bracketed_number(const char *link, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(link, prefix, length) == 0 ? strtoull(link + length, NULL, 10) : 0;
}

uint32_t proc_network_namespace(pid_t tid)
{
    char path[PATH_ROOM];
    char link[PATH_ROOM] = "";

    (void)snprintf(path, sizeof path, "%d/ns/net", tid);
    return readlinkat(proc_folder(), path, link, sizeof link - 1) < 0
               ? 0
               : (uint32_t)bracketed_number(link, "net:[");
}

bool proc_read_numbers(const char *path, long *numbers, size_t count)
{
    struct buffer contents = {0};
    int fd = openat(proc_folder(), path, O_RDONLY | O_CLOEXEC);
    bool found = fd >= 0 && read_whole(fd, &contents) == 0;
    const char *next = buffer_string(&contents);

    for (size_t i = 0; found && i < count; i++) {
        char *end = NULL;
        numbers[i] = strtol(next, &end, 10);
        found = end != next;
        next = end;
    }
    buffer_deinit(&contents);
    return found;
}

struct fd_identity proc_identify_fd(pid_t tid, int fd)
{
    char path[PATH_ROOM];
    char link[PATH_ROOM] = "";

    (void)snprintf(path, sizeof path, "%d/fd/%d", tid, fd);
    if (readlinkat(proc_folder(), path, link, sizeof link - 1) < 0)
        return (struct fd_identity){errno == EACCES || errno == EPERM ? FD_HIDDEN : FD_CLOSED, 0};

    uint64_t inode = bracketed_number(link, "socket:[");
    if (inode != 0)
        return (struct fd_identity){FD_SOCKET, inode};
    if (strcmp(link, "anon_inode:[io_uring]") == 0)
        return (struct fd_identity){FD_IO_URING, 0};
    bool names_thread = strncmp(link, "/proc/", 6) == 0 && strcmp(strrchr(link, '/'), "/comm") == 0;
    return (struct fd_identity){names_thread ? FD_COMM : FD_FILE, 0};
}

int proc_socket_protocol(pid_t tid, int fd, char *name, size_t room)
{
    char path[PATH_ROOM];

    /* No getxattr takes a folder, and what is mounted at /proc may number processes differently. */
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d/%d/fd/%d", proc_folder(), tid, fd);
    ssize_t length = getxattr(path, "system.sockprotoname", name, room - 1);
    if (length < 0)
        return -errno;
    name[length] = '\0';
    return 0;
}
