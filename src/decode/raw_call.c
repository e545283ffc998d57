#include "decode/raw_call.h"

#define MAX_WORDS 8

bool memory_read_words(const struct memory *memory, uint64_t address, size_t size, uint64_t *words,
                       size_t count)
{
    union {
        uint32_t narrow[MAX_WORDS];
        uint64_t wide[MAX_WORDS];
    } raw;

    if (count > MAX_WORDS || !address || !memory->read(memory, address, &raw, size * count))
        return false;
    for (size_t i = 0; i < count; i++)
        words[i] = size == sizeof(uint32_t) ? raw.narrow[i] : raw.wide[i];
    return true;
}

int raw_call_fd(const struct raw_call *call, enum call_class class)
{
    if (!call_has_class(call->id, class))
        return -1;

    switch (raw_call_shape(call)) {
    case SHAPE_SENDFILE:
        return raw_call_int(call, class == CLASS_SEND ? 0 : 1);
    case SHAPE_SPLICE:
        return raw_call_int(call, class == CLASS_SEND ? 2 : 0);
    case SHAPE_NEW_FD:
    case SHAPE_NEW_PAIR:
        return -1;
    default:
        return raw_call_int(call, 0);
    }
}

unsigned raw_call_message_flags(const struct raw_call *call)
{
    switch (raw_call_shape(call)) {
    case SHAPE_BUFFER_FLAGS:
    case SHAPE_BUFFER_ADDRESS:
    case SHAPE_MESSAGES:
        return (unsigned)call->args[3];
    case SHAPE_MESSAGE:
        return (unsigned)call->args[2];
    default:
        return 0;
    }
}
