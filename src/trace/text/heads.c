#include "trace/text/heads.h"

#include "base/actor.h"
#include "base/hash.h"
#include "event/calls.h"

#include <stdlib.h>

#define HEAD_SLOTS 1024
#define HEAD_ROOM 160

struct head {
    struct field_set present;
    int64_t pid, tid, fd;
    struct endpoint local, remote;
    enum protocol proto;
    enum call_id call;
    char comm[KERNEL_COMM_LENGTH + 1];
    size_t length;
    char text[HEAD_ROOM];
};

void heads_deinit(struct heads *heads)
{
    free(heads->slots);
}

struct scan head_of(struct scan line)
{
    struct scan rest = {line.at, line.at + MIN(scan_left(&line), HEAD_ROOM)};
    struct scan before;

    while (scan_until(&rest, ']', &before)) {
        if (scan_char(&rest, '>'))
            return (struct scan){line.at, rest.at};
    }
    return (struct scan){line.at, line.at};
}

/* Not with hash_bytes(), where each of some ten words waits for a wide product of the last. */
static struct head *slot_of(const struct heads *heads, struct scan text)
{
    uint64_t sum = 0;
    uint64_t word = 0;

    if (scan_left(&text) < sizeof word)
        return heads->slots;
    for (const char *last = text.end - sizeof word; text.at < last; text.at += sizeof word) {
        memcpy(&word, text.at, sizeof word);
        sum = sum * 33 + word;
    }
    memcpy(&word, text.end - sizeof word, sizeof word);
    return &heads->slots[hash_word(hash_word(0, sum), word) % HEAD_SLOTS];
}

bool heads_recall(const struct heads *heads, struct scan text, struct record *record)
{
    const struct head *head = heads->slots && !scan_done(&text) ? slot_of(heads, text) : NULL;
    struct event *event = &record->event;

    if (!head || head->length != scan_left(&text) || memcmp(head->text, text.at, head->length) != 0)
        return false;
    event->type = EVENT_SYSCALL;
    event->call = head->call;
    event->present = head->present;
    event->pid = head->pid;
    event->tid = head->tid;
    event->comm = memcpy(record->comm, head->comm, sizeof record->comm);
    event->name = call_table[head->call].name;
    event->fd = head->fd;
    event->proto = head->proto;
    event->laddr = head->local.address;
    event->lport = head->local.port;
    event->raddr = head->remote.address;
    event->rport = head->remote.port;
    return true;
}

/* Whether a struct head holds all of it. */
static bool is_plain(const struct event *event)
{
    return event->proto != PROTO_UNIX && !EVENT_HAS(event, inode) && !EVENT_HAS(event, depth) &&
           event->comm && strlen(event->comm) <= KERNEL_COMM_LENGTH;
}

void heads_keep(struct heads *heads, struct scan text, const struct event *event)
{
    enum call_id call = call_named(event->name, strlen(event->name));

    if (call == CALL_UNKNOWN || !is_plain(event))
        return;
    if (!heads->slots)
        heads->slots = xcalloc(HEAD_SLOTS, sizeof *heads->slots);

    struct head *head = slot_of(heads, text);
    head->present = event->present;
    head->pid = event->pid;
    head->tid = event->tid;
    head->fd = event->fd;
    head->local = (struct endpoint){event->laddr, (uint16_t)event->lport};
    head->remote = (struct endpoint){event->raddr, (uint16_t)event->rport};
    head->proto = event->proto;
    head->call = call;
    stpcpy(head->comm, event->comm);
    head->length = scan_left(&text);
    memcpy(head->text, text.at, head->length);
}
