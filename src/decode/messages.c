#include "decode/messages.h"

#include <sys/socket.h>

/* The kernel's own limits: UIO_MAXIOV, SCM_MAX_FD, and more control messages than a call has. */
#define MAX_VECTOR 1024
#define MAX_PASSED_FDS 253
#define MAX_CONTROL_MESSAGES 64

/* struct mmsghdr, counted in words. An int takes a whole word there, padding included. */
enum header_word {
    HEADER_NAME,
    HEADER_NAME_LENGTH,
    HEADER_IOV,
    HEADER_IOV_COUNT,
    HEADER_CONTROL,
    HEADER_CONTROL_LENGTH,
    HEADER_FLAGS,
    HEADER_LENGTH,
    HEADER_WORDS,
};

static bool read_words(const struct message_walk *walk, uint64_t address, uint64_t *words,
                       size_t count)
{
    return memory_read_words(walk->memory, address, walk->call->word_size, words, count);
}

static bool read_header(const struct message_walk *walk, size_t index, struct message_ref *message)
{
    const struct raw_call *call = walk->call;
    bool counted = raw_call_shape(call) == SHAPE_MESSAGES;
    uint64_t words[HEADER_WORDS] = {0};

    if (!read_words(walk, call->args[1] + index * HEADER_WORDS * call->word_size, words,
                    counted ? HEADER_WORDS : HEADER_FLAGS))
        return false;
    *message = (struct message_ref){
        .data = words[HEADER_IOV],
        .data_count = MIN(words[HEADER_IOV_COUNT], MAX_VECTOR),
        .is_vector = true,
        .name = words[HEADER_NAME],
        .name_length = (uint32_t)words[HEADER_NAME_LENGTH],
        .control = words[HEADER_CONTROL],
        .control_length = words[HEADER_CONTROL_LENGTH],
        .length = counted ? (uint32_t)words[HEADER_LENGTH] : message->length,
    };
    return true;
}

static void find_separate_name(const struct message_walk *walk, struct message_ref *message)
{
    const struct raw_call *call = walk->call;

    message->name = call->args[4];
    if (call_table[call->id].class == CLASS_SEND)
        message->name_length = (uint32_t)call->args[5];
    else if (message->name)
        (void)memory_read_words(walk->memory, call->args[5], sizeof(socklen_t),
                                &message->name_length, 1);
}

int64_t message_count_offered(const struct raw_call *call)
{
    return raw_call_shape(call) == SHAPE_MESSAGES ? MIN((uint32_t)call->args[2], MAX_VECTOR) : 1;
}

bool message_next(struct message_walk *walk, struct message_ref *message)
{
    const struct raw_call *call = walk->call;
    enum call_shape shape = raw_call_shape(call);
    int64_t count = shape == SHAPE_MESSAGES && walk->result >= 0 ? walk->result : 1;
    size_t index = walk->index++;

    if ((int64_t)index >= MIN(count, MAX_VECTOR))
        return false;
    *message = (struct message_ref){.length = (uint64_t)MAX(walk->result, 0)};
    if (shape == SHAPE_MESSAGE || shape == SHAPE_MESSAGES)
        return read_header(walk, index, message);
    if (shape == SHAPE_SENDFILE || shape == SHAPE_SPLICE)
        return true;

    message->is_vector = shape == SHAPE_VECTOR;
    message->data = call->args[1];
    message->data_count = message->is_vector ? MIN(call->args[2], MAX_VECTOR) : call->args[2];
    if (shape == SHAPE_BUFFER_ADDRESS)
        find_separate_name(walk, message);
    return true;
}

struct span {
    uint64_t address;
    uint64_t size;
};

static bool read_span(const struct message_walk *walk, const struct message_ref *message,
                      size_t index, struct span *span)
{
    uint64_t words[2] = {message->data, message->data_count};

    if (index >= (message->is_vector ? message->data_count : 1))
        return false;
    if (message->is_vector &&
        !read_words(walk, message->data + index * 2 * walk->call->word_size, words, 2))
        return false;
    *span = (struct span){words[0], MIN(words[1], INT32_MAX)};
    return true;
}

uint64_t message_room(const struct message_walk *walk, const struct message_ref *message)
{
    struct span span;
    uint64_t room = 0;

    for (size_t i = 0; read_span(walk, message, i, &span); i++)
        room += span.size;
    return room;
}

void message_read_data(const struct message_walk *walk, const struct message_ref *message,
                       size_t limit, struct buffer *out)
{
    struct span span;

    for (size_t i = 0; limit > 0 && read_span(walk, message, i, &span); i++) {
        size_t size = MIN(span.size, limit);
        if (!walk->memory->read(walk->memory, span.address, buffer_reserve(out, size), size))
            return;
        out->length += size;
        limit -= size;
    }
}

static void each_fd_at(const struct memory *memory, struct span span,
                       void (*found)(void *context, int fd), void *context)
{
    int fds[MAX_PASSED_FDS];
    size_t count = MIN(span.size / sizeof *fds, COUNT_OF(fds));

    if (!memory->read(memory, span.address, fds, count * sizeof *fds))
        return;
    for (size_t i = 0; i < count; i++)
        found(context, fds[i]);
}

void message_each_passed_fd(const struct message_walk *walk, const struct message_ref *message,
                            void (*found)(void *context, int fd), void *context)
{
    uint64_t word = walk->call->word_size;
    uint64_t header_size = word + 2 * sizeof(int);
    uint64_t end = MIN(message->control_length, INT32_MAX);
    uint64_t offset = 0;

    for (size_t i = 0; i < MAX_CONTROL_MESSAGES && offset + header_size <= end; i++) {
        uint64_t start = message->control + offset;
        uint64_t length = 0;
        uint64_t level_and_type[2];

        if (!read_words(walk, start, &length, 1) || length < header_size || length > end - offset ||
            !memory_read_words(walk->memory, start + word, sizeof(int), level_and_type, 2))
            return;
        if (level_and_type[0] == SOL_SOCKET && level_and_type[1] == SCM_RIGHTS)
            each_fd_at(walk->memory, (struct span){start + header_size, length - header_size},
                       found, context);
        offset += roundup(length, word);
    }
}

void read_socket_name(const struct memory *memory, uint64_t address, uint64_t length,
                      struct socket_name *name)
{
    struct sockaddr_storage storage;
    size_t size = MIN(length, sizeof storage);
    bool readable = address && memory->read(memory, address, &storage, size);

    socket_name_decode(name, &storage, readable ? size : 0);
}
