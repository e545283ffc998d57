#include "symbols/space.h"

#include "base/clock.h"
#include "linux/procfs.h"
#include "symbols/locate.h"

#define REMEMBERED_MISSES 16

/* What lies behind one executable mapping. */
struct backing {
    struct elf_object *object;
    uint64_t bias;
    bool is_checked; /* since the maps were read */
    bool is_unreadable;
};

struct code_space {
    struct object_cache *cache;
    bool is_current;
    struct maps maps;
    struct backing *backings; /* one for each mapping */
    struct mapped_object *listed;

    /* A broken stack tends to end in the same garbage each time: not worth reading the maps for. */
    uint64_t misses[REMEMBERED_MISSES];
    size_t miss_count;
};

struct code_space *code_space_create(struct object_cache *cache)
{
    struct code_space *space = xcalloc(1, sizeof *space);

    space->cache = cache;
    return space;
}

static void forget_maps(struct code_space *space)
{
    for (size_t i = 0; i < space->maps.count; i++)
        elf_object_release(space->backings[i].object);
    free(space->backings);
    maps_deinit(&space->maps);
}

void code_space_destroy(struct code_space *space)
{
    if (!space)
        return;
    forget_maps(space);
    free(space->listed);
    free(space);
}

void code_space_changed(struct code_space *space)
{
    space->is_current = false;
    space->miss_count = 0;
}

static void read_maps(struct code_space *space, pid_t tid)
{
    struct maps maps = {0};

    maps_read(&maps, tid);
    if (maps.count == 0) {
        maps_deinit(&maps);
        return;
    }

    struct backing *backings = xcalloc(maps.count, sizeof *backings);
    for (size_t i = 0; i < maps.count; i++) {
        const struct mapping *now = &maps.items[i];
        const struct mapping *before = maps_find(&space->maps, now->start);

        if (now->executable && before && mappings_share_file(before, now))
            backings[i].object =
                elf_object_hold(space->backings[before - space->maps.items].object);
    }
    forget_maps(space);
    space->maps = maps;
    space->backings = backings;
    space->is_current = true;
}

/* An object from before stands in for a file that has since gone out of reach. */
static struct backing *backing_of(struct code_space *space, pid_t tid,
                                  const struct mapping *mapping)
{
    struct backing *backing = &space->backings[mapping - space->maps.items];

    if (backing->is_checked || (mapping->inode == 0 && strcmp(mapping->path, VDSO_PATH) != 0))
        return backing;
    backing->is_checked = true;

    int fd = open_mapped_file(tid, mapping);
    bool is_image = fd < 0 && !backing->object;
    if (is_image)
        fd = open_mapped_image(tid, &space->maps, mapping);
    if (fd >= 0) {
        struct elf_object *object = object_cache_get(space->cache, fd, mapping->path, is_image);

        elf_object_release(backing->object);
        backing->object = object;
    }
    if (backing->object && !elf_object_bias(backing->object, mapping, &backing->bias)) {
        elf_object_release(backing->object);
        backing->object = NULL;
    }
    return backing;
}

static void open_files(struct code_space *space, pid_t tid, const struct mapping *mapping)
{
    struct backing *backing = &space->backings[mapping - space->maps.items];
    struct elf_object *object = backing->object;

    if (object->file.elf || backing->is_unreadable)
        return;

    int fd = object->is_image ? open_mapped_image(tid, &space->maps, mapping)
                              : open_mapped_file(tid, mapping);
    backing->is_unreadable = !elf_object_open(object, fd, tid, mapping->path);
}

static uint64_t auxiliary_value(const struct buffer *vector, bool is_64_bit, uint64_t wanted)
{
    size_t size = is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);

    for (size_t at = 0; at + 2 * size <= vector->length; at += 2 * size) {
        uint64_t type = 0;
        uint64_t value = 0;

        memcpy(&type, vector->data + at, size);
        memcpy(&value, vector->data + at + size, size);
        if (type == wanted)
            return value;
    }
    return 0;
}

static void mark_roles(struct mapped_object *objects, size_t count, pid_t tid)
{
    struct buffer vector = {0};

    proc_read(tid, "auxv", &vector);
    for (struct mapped_object *object = objects; object < objects + count; object++) {
        uint64_t entry = auxiliary_value(&vector, object->is_64_bit, AT_ENTRY);
        uint64_t loader = auxiliary_value(&vector, object->is_64_bit, AT_BASE);

        object->is_main = entry >= object->code_start && entry < object->code_end;
        object->is_loader = loader != 0 && loader == object->bias;
    }
    buffer_deinit(&vector);
}

const struct mapped_object *code_space_objects(struct code_space *space, pid_t tid, size_t *count)
{
    struct mapped_object *last = NULL;

    read_maps(space, tid);
    space->listed = xreallocarray(space->listed, space->maps.count, sizeof *space->listed);
    *count = 0;
    for (size_t i = 0; i < space->maps.count; i++) {
        const struct mapping *mapping = &space->maps.items[i];

        if (!mapping->executable || mapping->inode == 0)
            continue;

        const struct backing *backing = backing_of(space, tid, mapping);
        const struct elf_object *object = backing->object;
        if (!object)
            continue;
        if (!last || last->id != object->id || last->bias != backing->bias) {
            last = &space->listed[(*count)++];
            *last = (struct mapped_object){.path = object->path,
                                           .id = object->id,
                                           .bias = backing->bias,
                                           .code_start = mapping->start,
                                           .is_go = object->is_go,
                                           .is_64_bit = object->is_64_bit};
        }
        last->code_end = mapping->end;
        last->is_shared |= mapping->shared;
    }
    mark_roles(space->listed, *count, tid);
    return space->listed;
}

const struct function_table *code_space_functions(struct code_space *space, pid_t tid,
                                                  const struct mapped_object *mapped)
{
    static const struct function_table none;
    const struct mapping *mapping = maps_find(&space->maps, mapped->code_start);
    struct elf_object *object = mapping ? backing_of(space, tid, mapping)->object : NULL;

    if (!object || object->id != mapped->id)
        return &none;
    if (!object->has_functions) {
        bool was_open = object->file.elf != NULL;

        open_files(space, tid, mapping);
        elf_object_load_functions(object);
        if (!was_open)
            elf_object_close(object);
    }
    return &object->functions;
}

static const struct mapping *find_code(const struct code_space *space, uint64_t address)
{
    const struct mapping *mapping = space->is_current ? maps_find(&space->maps, address) : NULL;

    return mapping && mapping->executable ? mapping : NULL;
}

static const struct mapping *find_new_code(struct code_space *space, pid_t tid, uint64_t address)
{
    for (size_t i = 0; i < MIN(space->miss_count, REMEMBERED_MISSES); i++) {
        if (space->misses[i] == address)
            return NULL;
    }
    read_maps(space, tid);

    const struct mapping *mapping = find_code(space, address);
    if (!mapping)
        space->misses[space->miss_count++ % REMEMBERED_MISSES] = address;
    return mapping;
}

bool code_space_locate(struct code_space *space, pid_t tid, uint64_t address,
                       struct code_location *location)
{
    const struct mapping *mapping = find_code(space, address);

    if (!mapping)
        mapping = find_new_code(space, tid, address);
    if (!mapping)
        return false;

    const struct backing *backing = backing_of(space, tid, mapping);
    struct elf_object *object = backing->object;
    *location = (struct code_location){object, object ? address - backing->bias : address};
    if (object && !object->has_lines) {
        open_files(space, tid, mapping);
        elf_object_load_cfi(object);
    }
    return true;
}

static void read_tables(struct code_space *space, pid_t tid, const struct mapped_object *mapped)
{
    struct code_location location;

    if (!mapped->is_64_bit || !code_space_locate(space, tid, mapped->code_start, &location) ||
        !location.object || location.object->is_image)
        return;
    elf_object_load_lines(location.object);
    elf_object_hold(location.object); /* for the life of the cache */
}

void code_space_read_ahead(struct object_cache *cache, pid_t pid, int64_t deadline_us)
{
    struct code_space *space = code_space_create(cache);
    size_t count = 0;
    const struct mapped_object *objects = code_space_objects(space, pid, &count);

    for (size_t i = 0; i < count; i++) {
        if (objects[i].is_main)
            read_tables(space, pid, &objects[i]);
    }
    /* The loader maps each library below the one before. */
    for (size_t i = count; i > 0 && monotonic_us() < deadline_us; i--)
        read_tables(space, pid, &objects[i - 1]);
    code_space_destroy(space);
}
