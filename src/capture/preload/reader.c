#include "capture/preload/reader.h"

#include "base/clock.h"
#include "base/thread.h"
#include "capture/preload/raw_syscall.h"
#include "capture/preload/ring_message.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <unistd.h>

#define CELLS_PER_TAIL_UPDATE 256

/* An empty ring starts again from its first cell, so that few pages are ever touched. */
#define REWIND_AFTER 512

/* With the ring half full, waiting for one writer would soon cost the others their messages. */
#define PATIENCE_WHEN_FULL_US (20 * US_PER_MS)

#define JOIN_STEP_US US_PER_MS

bool reader_init(struct reader *reader, struct error *error)
{
    *reader = (struct reader){.tail = CELL_COUNT, .limit = CELL_COUNT};
    reader->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    reader->id = shmget(IPC_PRIVATE, sizeof(struct channel), IPC_CREAT | 0600);

    void *memory = reader->id < 0 ? MAP_FAILED : shmat(reader->id, NULL, 0);
    int reason = errno;
    if (reader->id >= 0)
        shmctl(reader->id, IPC_RMID, NULL);
    if (memory == MAP_FAILED)
        return fail(error,
                    "cannot make %zu MB of System V shared memory: %s; raise kernel.shmmax and "
                    "kernel.shmall, or use another engine",
                    sizeof(struct channel) >> 20, strerror(reason));

    if (getrandom(&reader->cookie, sizeof reader->cookie, GRND_NONBLOCK) < 0)
        reader->cookie = (uint64_t)monotonic_us();
    reader->channel = memory;
    reader->channel->head = reader->tail;
    reader->channel->tail = reader->tail;
    reader->channel->settings = (struct channel_settings){
        .version = CHANNEL_VERSION, .cookie = reader->cookie, .tracer = getpid()};
    return true;
}

/* A futex cannot be waited for together with descriptors, so this thread turns it into one. */
static void *listen_for_bell(void *argument)
{
    struct reader *reader = argument;

    while (!reader->closing) {
        uint32_t rings = reader->channel->bell;
        eventfd_write(reader->bell_fd, 1);
        raw_syscall(SYS_futex, (long)&reader->channel->bell, FUTEX_WAIT, rings, 0);
    }
    return NULL;
}

bool reader_start(struct reader *reader, struct error *error)
{
    reader->has_bell_thread = thread_start(&reader->bell_thread, listen_for_bell, reader, error);
    return reader->has_bell_thread;
}

void reader_close(struct reader *reader)
{
    struct channel *channel = reader->channel;

    if (!channel || atomic_exchange(&reader->closing, true))
        return;
    channel->closed = true;
    channel->asleep = false;
    while (reader->has_bell_thread) {
        struct timespec limit = timespec_from_us(clock_us(CLOCK_REALTIME) + JOIN_STEP_US);
        raw_syscall(SYS_futex, (long)&channel->bell, FUTEX_WAKE, INT32_MAX, 0);
        reader->has_bell_thread = pthread_timedjoin_np(reader->bell_thread, NULL, &limit) != 0;
    }

    size_t kept = roundup(offsetof(struct channel, cells), (size_t)getpagesize());
    madvise((char *)channel + kept, sizeof *channel - kept, MADV_REMOVE);
}

void reader_deinit(struct reader *reader)
{
    reader_close(reader);
    if (reader->channel)
        shmdt(reader->channel);
    if (reader->bell_fd >= 0)
        close(reader->bell_fd);
    buffer_deinit(&reader->message);
}

bool reader_look(struct reader *reader)
{
    struct channel *channel = reader->channel;
    uint64_t head = channel->head;

    if (head - reader->tail > CELL_COUNT) {
        /* Something has written over it. */
        head = reader->tail;
        channel->head = head;
        reader->lost++;
    }
    reader->limit = head;
    channel->tail = reader->tail;
    return head != reader->tail;
}

static void end_batch(struct reader *reader)
{
    uint64_t head = reader->tail;
    uint64_t next_lap = roundup(head, (uint64_t)CELL_COUNT);

    reader->channel->tail = reader->tail;
    if (head % CELL_COUNT >= REWIND_AFTER &&
        atomic_compare_exchange_strong(&reader->channel->head, &head, next_lap)) {
        reader->channel->tail = next_lap;
        reader->tail = next_lap;
        reader->limit = next_lap;
    }
}

static bool has_waited_enough(struct reader *reader, int64_t patience_us)
{
    int64_t now_us = monotonic_us();

    if (reader->tail >= reader->stalled_head) {
        reader->stalled_head = reader->limit;
        reader->stalled_us = now_us;
    }
    if (reader->limit - reader->tail > CELL_COUNT / 2)
        patience_us = MIN(patience_us, PATIENCE_WHEN_FULL_US);
    return now_us - reader->stalled_us >= patience_us;
}

/* Returns false if the cell has changed, or is worth waiting for. */
static bool step_over(struct reader *reader, struct cell *cell, uint64_t state, int64_t patience_us)
{
    /* Its writer will have found it taken, and tried another. */
    bool was_unusable = (state & PHASE_MASK) == CELL_ABANDONED;
    enum cell_phase phase = cell_has_writer(state) ? CELL_ABANDONED : CELL_FREE;

    if (!was_unusable && !has_waited_enough(reader, patience_us))
        return false;
    if (!atomic_compare_exchange_strong(&cell->state, &state, cell_state(reader->tail, phase)))
        return false;
    reader->lost += !was_unusable;
    reader->message_total = 0;
    return true;
}

/*
 * Returns whether that completes a message. The rest of one whose start is missing is passed over.
 */
static bool take_cell(struct reader *reader, const volatile struct cell *cell)
{
    uint32_t offset = cell->offset;
    uint32_t total = cell->total;

    if (offset == 0) {
        reader->message.length = 0;
        reader->message_total = total <= MAX_RING_MESSAGE ? total : 0;
        reader->lost += reader->message_total == 0;
    }
    if (offset != reader->message.length || total != reader->message_total || offset >= total) {
        reader->message_total = 0;
        return false;
    }
    buffer_add(&reader->message, (const void *)cell->bytes, MIN(total - offset, CELL_ROOM));
    return reader->message.length == total;
}

bool reader_next(struct reader *reader, int64_t patience_us, struct bytes *message)
{
    while (!reader_has_finished_batch(reader)) {
        struct cell *cell = &reader->channel->cells[reader->tail % CELL_COUNT];
        uint64_t state = cell->state;
        bool is_ready = state == cell_state(reader->tail, CELL_READY);

        if (!is_ready && !step_over(reader, cell, state, patience_us))
            return false;

        bool is_whole = is_ready && take_cell(reader, cell);
        if (++reader->tail % CELLS_PER_TAIL_UPDATE == 0)
            reader->channel->tail = reader->tail;
        if (is_whole) {
            *message =
                (struct bytes){(const uint8_t *)reader->message.data, reader->message.length};
            return true;
        }
    }
    end_batch(reader);
    return false;
}

int64_t reader_take_lost(struct reader *reader)
{
    uint32_t writers_lost = reader->channel->lost;
    int64_t lost = reader->lost + (uint32_t)(writers_lost - reader->writers_lost);

    reader->writers_lost = writers_lost;
    reader->lost = 0;
    return lost;
}

void reader_set_asleep(struct reader *reader, bool asleep)
{
    reader->channel->asleep = asleep;
}
