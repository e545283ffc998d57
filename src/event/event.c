#include "event/event.h"

static const char *const type_names[] = {
    [EVENT_START] = "start",         [EVENT_STOP] = "stop",
    [EVENT_SYSCALL] = "syscall",     [EVENT_PENDING] = "pending",
    [EVENT_CONNECTED] = "connected", [EVENT_SAMPLE] = "sample",
    [EVENT_CONN] = "conn",           [EVENT_DNS] = "dns",
    [EVENT_FUNC] = "func",           [EVENT_LOST] = "lost",
};

const struct names event_type_names = {type_names, COUNT_OF(type_names)};

void event_set_actor(struct event *event, const struct actor *who)
{
    if (who->pid != 0)
        EVENT_SET(event, pid, who->pid);
    if (who->tid != 0)
        EVENT_SET(event, tid, who->tid);
    if (who->comm[0] != '\0')
        EVENT_SET(event, comm, who->comm);
}
