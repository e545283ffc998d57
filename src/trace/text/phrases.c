#include "trace/text/phrases.h"

#include "base/alloc.h"

#include <stdlib.h>

#define THREAD_SLOT_BITS 8
#define SOCKET_SLOT_BITS 10
#define THREAD_ROOM 48

/* An empty slot has a length of 0. */
struct phrases {
    struct thread_phrase {
        int64_t pid;
        int64_t tid;
        char comm[KERNEL_COMM_LENGTH + 1];
        uint8_t length;
        char text[THREAD_ROOM];
    } threads[1 << THREAD_SLOT_BITS];
    struct socket_phrase {
        uint32_t ports;
        enum protocol proto;
        struct ip_address local;
        struct ip_address remote;
        uint8_t length;
        char text[PHRASE_ROOM];
    } sockets[1 << SOCKET_SLOT_BITS];
};

struct phrases *phrases_create(void)
{
    return xcalloc(1, sizeof(struct phrases));
}

void phrases_destroy(struct phrases *phrases)
{
    free(phrases);
}

/* The top bits of a product, as the kernel gives out ports in steps of two. */
static size_t slot_of(uint32_t key, unsigned bits)
{
    return key * UINT32_C(0x9e3779b1) >> (32 - bits);
}

static size_t thread_slot(const struct event *event)
{
    return slot_of((uint32_t)event->tid, THREAD_SLOT_BITS);
}

static uint32_t ports_of(const struct event *event)
{
    return (uint32_t)event->lport << 16 | (uint16_t)event->rport;
}

static size_t socket_slot(const struct event *event)
{
    return slot_of(ports_of(event), SOCKET_SLOT_BITS);
}

void phrases_keep_thread(struct phrases *phrases, const struct event *event, const char *text,
                         const char *end)
{
    struct thread_phrase *phrase = &phrases->threads[thread_slot(event)];
    size_t comm_size = strlen(event->comm) + 1;

    if ((size_t)(end - text) > sizeof phrase->text || comm_size > sizeof phrase->comm)
        return;
    phrase->pid = event->pid;
    phrase->tid = event->tid;
    memcpy(phrase->comm, event->comm, comm_size);
    phrase->length = (uint8_t)(end - text);
    memcpy(phrase->text, text, sizeof phrase->text);
}

void phrases_keep_socket(struct phrases *phrases, const struct event *event, const char *text,
                         const char *end)
{
    struct socket_phrase *phrase = &phrases->sockets[socket_slot(event)];

    if ((size_t)(end - text) > sizeof phrase->text)
        return;
    phrase->ports = ports_of(event);
    phrase->proto = event->proto;
    phrase->local = event->laddr;
    phrase->remote = event->raddr;
    phrase->length = (uint8_t)(end - text);
    memcpy(phrase->text, text, sizeof phrase->text);
}

char *phrases_recall_thread(const struct phrases *phrases, const struct event *event, char *at)
{
    const struct thread_phrase *phrase = &phrases->threads[thread_slot(event)];
    char *end = at + phrase->length;

    if (RARELY(phrase->length == 0 || phrase->tid != event->tid || phrase->pid != event->pid))
        return NULL;
    memcpy(at, phrase->text, sizeof phrase->text);
    return strcmp(phrase->comm, event->comm) == 0 ? end : NULL;
}

char *phrases_recall_socket(const struct phrases *phrases, const struct event *event, char *at)
{
    const struct socket_phrase *phrase = &phrases->sockets[socket_slot(event)];

    if (RARELY(phrase->length == 0 || phrase->ports != ports_of(event) ||
               phrase->proto != event->proto || !ip_address_equal(&phrase->local, &event->laddr) ||
               !ip_address_equal(&phrase->remote, &event->raddr)))
        return NULL;
    memcpy(at, phrase->text, sizeof phrase->text);
    return at + phrase->length;
}
