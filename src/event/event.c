#include "event/event.h"

static const char *const type_names[] = {
    [EVENT_START] = "start",         [EVENT_STOP] = "stop",
    [EVENT_SYSCALL] = "syscall",     [EVENT_PENDING] = "pending",
    [EVENT_CONNECTED] = "connected", [EVENT_SAMPLE] = "sample",
    [EVENT_CONN] = "conn",           [EVENT_DNS] = "dns",
    [EVENT_FUNC] = "func",           [EVENT_LOST] = "lost",
};

const struct names event_type_names = {type_names, COUNT_OF(type_names)};
