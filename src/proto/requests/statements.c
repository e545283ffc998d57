#include "proto/requests/statements.h"

#include "base/hash.h"
#include "base/macros.h"

#define STATEMENT_LIMIT 512

/* PostgreSQL cuts names to this. */
#define KEY_LIMIT 63

struct statement {
    UT_hash_handle hh;
    uint8_t key[KEY_LIMIT];
    char operation[OPERATION_ROOM];
    char target[TARGET_ROOM];
};

static void drop(struct statements *statements, struct statement *statement)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference,clang-analyzer-unix.Malloc): it exists. */
    HASH_DEL(statements->by_key, statement);
    free(statement);
}

void statements_clear(struct statements *statements)
{
    while (statements->by_key)
        drop(statements, statements->by_key); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static struct statement *find(const struct statements *statements, struct bytes key)
{
    struct statement *statement = NULL;

    HASH_FIND(hh, statements->by_key, key.data, MIN(key.length, KEY_LIMIT), statement);
    return statement;
}

void statements_forget(struct statements *statements, struct bytes key)
{
    struct statement *statement = find(statements, key);

    if (statement)
        drop(statements, statement);
}

void statements_keep(struct statements *statements, struct bytes key, const struct request *request)
{
    struct statement *statement = xcalloc(1, sizeof *statement);

    statements_forget(statements, key);
    if (HASH_COUNT(statements->by_key) >= STATEMENT_LIMIT)
        drop(statements, statements->by_key);
    memcpy(statement->key, key.data, MIN(key.length, KEY_LIMIT));
    memcpy(statement->operation, request->operation, OPERATION_ROOM);
    memcpy(statement->target, request->target, TARGET_ROOM);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot tell that the table is consistent. */
    HASH_ADD(hh, statements->by_key, key, MIN(key.length, KEY_LIMIT), statement);
}

void statements_recall(struct statements *statements, struct bytes key, struct request *request)
{
    struct statement *statement = find(statements, key);

    request->operation[0] = request->target[0] = '\0';
    if (!statement)
        return;
    memcpy(request->operation, statement->operation, OPERATION_ROOM);
    memcpy(request->target, statement->target, TARGET_ROOM);
    HASH_DEL(statements->by_key, statement);
    HASH_ADD(hh, statements->by_key, key, MIN(key.length, KEY_LIMIT), statement);
}
