#include "trace/text/syntax.h"

#include "event/calls.h"

const bool word_chars[UINT8_MAX + 1] = {
    ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['$'] = true, ['%'] = true,
    ['*'] = true,         ['+'] = true,         ['-'] = true,         ['.'] = true, ['/'] = true,
    [':'] = true,         ['@'] = true,         ['_'] = true,         ['~'] = true,
};

void imply_call(struct event *event)
{
    if (record_types[event->type].selector != SELECTOR_CALL || !event->name)
        return;
    if (event->name != call_table[event->call].name)
        event->call = call_named(event->name, strlen(event->name));
    if (!EVENT_HAS(event, op) && call_table[event->call].class != CLASS_NONE)
        EVENT_SET(event, op, call_table[event->call].class);
}
