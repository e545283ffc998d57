/* What a reader must know to trust the numbers, as sentences that every format shows. */
#pragma once

#include "analyze/analysis.h"

#define PARTIAL_REASON_LIMIT 8

enum note_kind {
    NOTE_PARTIAL, /* these open the report; the others close it */
    NOTE_POLL,
    NOTE_PROBE,
    NOTE_COST,
};

extern const struct names note_kind_names;

struct note {
    enum note_kind kind;
    struct buffer text; /* not escaped; it ends in a NUL */
};

/* A zeroed struct is ready. */
struct notes {
    struct note items[PARTIAL_REASON_LIMIT + 1 + NOTE_COST];
    size_t count;
};

void notes_deinit(struct notes *notes);

/* A reason that is already there, or past the limit, is dropped. */
void notes_add_partial(struct notes *notes, const char *reason);

/* Adds those that the finished analysis calls for. Call it once. */
void notes_conclude(struct notes *notes, const struct analysis *analysis);
