#include "analyze/exchange/location.h"

#include "analyze/capped_table.h"

/* What tells a location from the others. Only the used part of `texts` counts, and is kept. */
struct content {
    uint8_t netns[sizeof(uint32_t)];
    struct ip_address local_address;
    char texts[3 * (CAPPED_TABLE_KEY_MAX + 1)]; /* each ends with a NUL */
};

struct shared_location {
    struct location location;
    UT_hash_handle hh;
    size_t users;
    char content[];
};

static char *put_text(char *out, const char *text)
{
    if (text)
        out = mempcpy(out, text, strnlen(text, CAPPED_TABLE_KEY_MAX));
    *out = '\0';
    return out + 1;
}

/* Returns how many bytes of `content` it used. */
static size_t write_content(struct content *content, const struct location *location)
{
    char *end = put_text(content->texts, location->name);

    end = put_text(end, location->cgroup);
    end = put_text(end, location->container);
    memcpy(content->netns, &location->netns, sizeof(content->netns));
    content->local_address = location->local_address;
    return (size_t)(end - (char *)content);
}

static const char *next_text(const char **texts)
{
    const char *text = *texts;

    *texts += strlen(text) + 1;
    return *text ? text : NULL;
}

static struct shared_location *add(struct locations *locations, const struct content *content,
                                   size_t length)
{
    struct shared_location *shared = xcalloc(1, sizeof(*shared) + length);
    const char *texts = shared->content + offsetof(struct content, texts);

    memcpy(shared->content, content, length);
    shared->location.name = next_text(&texts);
    shared->location.cgroup = next_text(&texts);
    shared->location.container = next_text(&texts);
    memcpy(&shared->location.netns, content->netns, sizeof(content->netns));
    shared->location.local_address = content->local_address;
    HASH_ADD_KEYPTR(hh, locations->by_content, shared->content, (unsigned)length, shared);
    return shared;
}

const struct location *locations_take(struct locations *locations, const struct location *wanted)
{
    struct content content;
    size_t length = write_content(&content, wanted);
    const struct location *previous = locations->latest;
    struct shared_location *shared = NULL;

    HASH_FIND(hh, locations->by_content, &content, (unsigned)length, shared);
    if (!shared)
        shared = add(locations, &content, length);
    shared->users += 2; /* the caller, and `latest` */
    locations->latest = &shared->location;
    locations_release(locations, previous);
    return locations->latest;
}

void locations_release(struct locations *locations, const struct location *location)
{
    struct shared_location *shared = (struct shared_location *)location;

    if (!shared || --shared->users > 0)
        return;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every location is in the table. */
    HASH_DEL(locations->by_content, shared);
    free(shared);
}

void locations_deinit(struct locations *locations)
{
    locations_release(locations, locations->latest);
    locations->latest = NULL;
}
