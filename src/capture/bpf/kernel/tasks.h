/* Who is running, whether it is a target, and what its descriptors name. */
#pragma once

#include "capture/bpf/kernel/maps.h"

#define S_IFMT 0170000
#define S_IFSOCK 0140000

INLINE struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

/* A tracepoint's pointer as a plain number, which is all that a VERIFIED_ONCE function can take. */
INLINE uint64_t address_of(const void *pointer)
{
    uint64_t address = 0;

    bpf_probe_read_kernel(&address, sizeof address, &pointer);
    return address;
}

INLINE struct upid *upid_at(struct pid *pid, uint64_t level)
{
    return (void *)pid + bpf_core_field_offset(pid->numbers) +
           level * bpf_core_type_size(struct upid);
}

/* A process cannot ask how deep its pid namespace lies, so the first one of it to run tells. */
INLINE void seek_namespace(void)
{
    struct task_struct *task = current_task();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    uint32_t level = BPF_CORE_READ(pid, level);
    struct upid *upid = upid_at(pid, level);
    struct pid_namespace *namespace = BPF_CORE_READ(upid, ns);

    if (BPF_CORE_READ(namespace, ns.inum) != settings.pid_namespace)
        return;
    state.namespace_level = level;
    barrier();
    state.namespace_address = (uint64_t) namespace;
}

/* The thread's id in tcptrace's pid namespace; 0 if it is outside. */
VERIFIED_ONCE uint32_t visible_id(uint64_t task_address)
{
    struct task_struct *task = (struct task_struct *)task_address;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct pid *view = VIEW(struct pid, pid);
    struct upid *upid = VIEW(struct upid, upid_at(pid, state.namespace_level));

    if (state.namespace_address == 0 || GET(view, level) < state.namespace_level ||
        (uint64_t)GET(upid, ns) != state.namespace_address)
        return 0;
    return (uint32_t)GET(upid, nr);
}

INLINE bool is_in_first_namespace(void)
{
    return state.namespace_address != 0 && state.namespace_level == 0;
}

/* The process's id in the first namespace, above the thread's. Recent kernels inline the helper. */
INLINE uint64_t current_first_ids(void)
{
#ifdef DIRECT_READS
    const struct task_struct *task = bpf_get_current_task_btf();

    return (uint64_t)task->tgid << 32 | (uint32_t)task->pid;
#else
    return bpf_get_current_pid_tgid();
#endif
}

INLINE uint32_t current_pid(void)
{
    if (is_in_first_namespace())
        return (uint32_t)(current_first_ids() >> 32);

    struct task_struct *task = current_task();
    return visible_id((uint64_t)BPF_CORE_READ(task, group_leader));
}

INLINE uint32_t current_tid(void)
{
    return is_in_first_namespace() ? (uint32_t)current_first_ids()
                                   : visible_id(bpf_get_current_task());
}

INLINE uint8_t *find_mark(uint32_t pid)
{
    uint32_t index = pid / MARKS_PER_VALUE;
    uint8_t *value = bpf_map_lookup_elem(&marks, &index);

    return value ? value + pid % MARKS_PER_VALUE : NULL;
}

/* Nothing marks pid 0, which stands for all that is outside the namespace. */
INLINE enum process_mark mark_of(uint32_t pid)
{
    const uint8_t *mark = find_mark(pid);

    return mark ? *mark : MARK_NONE;
}

INLINE void set_mark(uint32_t pid, enum process_mark value)
{
    uint8_t *mark = find_mark(pid);

    if (mark)
        *mark = (uint8_t)value;
}

/* The current process's id if it is a target, else 0. Every hook on a thread begins with this. */
INLINE uint32_t current_target(void)
{
    uint32_t pid = current_pid();

    return mark_of(pid) == MARK_TARGET ? pid : 0;
}

INLINE struct thread_entry *find_thread(void)
{
    uint32_t tid = current_tid();

    return bpf_map_lookup_elem(&threads, &tid);
}

INLINE struct file *file_at(struct fdtable *table, unsigned fd)
{
#ifdef DIRECT_READS
    return (struct file *)VIEW(struct hlist_head, table->fd + fd)->first;
#else
    struct file *file = NULL;

    bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
    return file;
#endif
}

/* The socket that a descriptor of the current thread names, or NULL. Sets `inode` if it is one. */
INLINE struct socket *socket_at(int fd, uint64_t *inode)
{
    struct task_struct *task = VIEW(struct task_struct, current_task());
    struct files_struct *files = GET(task, files);
    struct fdtable *table = GET(files, fdt);

    if ((unsigned)fd >= GET(table, max_fds))
        return NULL;

    struct file *file = file_at(table, (unsigned)fd);
    if (!file)
        return NULL;

    struct file *view = VIEW(struct file, file);
    struct inode *node = GET(view, f_inode);
    if ((GET(node, i_mode) & S_IFMT) != S_IFSOCK)
        return NULL;
    /* A socket's name in a file system, opened with O_PATH, has no socket behind it. */
    struct socket *socket = GET(view, private_data);
    if (socket)
        *inode = GET(node, i_ino);
    return socket;
}

INLINE struct sock *sock_of(const struct socket *socket)
{
    const struct socket *view = VIEW(struct socket, socket);

    return GET(view, sk);
}

INLINE bool has_own_descriptors(void)
{
    struct task_struct *task = VIEW(struct task_struct, current_task());
    struct task_struct *leader = GET(task, group_leader);
    struct files_struct *leaders = GET(leader, files);

    return leaders && leaders != GET(task, files);
}

/* Starts a message that is about no thread. */
INLINE void begin_bare_message(struct message *message, enum message_kind kind)
{
    __builtin_memset(message, 0, __builtin_offsetof(struct message, socket.tcp));
    message->kind = (uint8_t)kind;
    message->fd = -1;
    message->time_ns = bpf_ktime_get_ns();
}

INLINE void copy_comm(struct message *message)
{
#ifdef DIRECT_READS
    const uint64_t *words = (const void *)VIEW(struct task_struct, current_task())->comm;

    ((uint64_t *)message->comm)[0] = words[0];
    ((uint64_t *)message->comm)[1] = words[1];
#else
    bpf_get_current_comm(message->comm, sizeof message->comm);
#endif
}

INLINE void begin_message(struct message *message, enum message_kind kind, uint32_t pid)
{
    begin_bare_message(message, kind);
    message->pid = pid;
    message->tid = current_tid();
    message->table = message->tid != pid && has_own_descriptors() ? message->tid : pid;
    copy_comm(message);
}
