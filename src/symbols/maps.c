#include "symbols/maps.h"

#include "base/alloc.h"
#include "linux/procfs.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

#define DELETED " (deleted)"

/* Reads a number, and the separator after it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);

    *text += **text != '\0';
    return number;
}

static bool parse_line(char *line, struct mapping *mapping)
{
    mapping->start = take_number(&line, 16);
    mapping->end = take_number(&line, 16);
    if (strlen(line) < strlen("r-xp"))
        return false;
    mapping->executable = line[2] == 'x';
    mapping->shared = line[3] == 's';
    line += strlen("r-xp");
    mapping->offset = take_number(&line, 16);

    unsigned major_number = (unsigned)take_number(&line, 16);
    unsigned minor_number = (unsigned)take_number(&line, 16);
    mapping->device = makedev(major_number, minor_number);
    mapping->inode = take_number(&line, 10);
    line += strspn(line, " ");

    size_t length = strlen(line);
    if (length > strlen(DELETED) && strcmp(line + length - strlen(DELETED), DELETED) == 0)
        line[length - strlen(DELETED)] = '\0';
    mapping->path = line;
    return true;
}

void maps_read(struct maps *maps, pid_t tid)
{
    size_t capacity = 0;

    if (proc_read(tid, "maps", &maps->text) < 0)
        return;
    buffer_add_char(&maps->text, '\0');
    for (char *rest = maps->text.data; rest;) {
        struct mapping mapping;

        /* Another thread may be changing them, and the kernel then repeats a range. */
        if (!parse_line(strsep(&rest, "\n"), &mapping) ||
            (maps->count > 0 && mapping.start < maps->items[maps->count - 1].end))
            continue;
        maps->items = grow_array(maps->items, &capacity, maps->count + 1, sizeof mapping);
        maps->items[maps->count++] = mapping;
    }
}

void maps_deinit(struct maps *maps)
{
    free(maps->items);
    buffer_deinit(&maps->text);
    *maps = (struct maps){0};
}

static int compare_to_mapping(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = item;

    return (address >= mapping->end) - (address < mapping->start);
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    if (maps->count == 0)
        return NULL;
    return bsearch(&address, maps->items, maps->count, sizeof *maps->items, compare_to_mapping);
}

bool mappings_share_file(const struct mapping *left, const struct mapping *right)
{
    return left->inode == right->inode && left->device == right->device &&
           (left->inode != 0 || strcmp(left->path, right->path) == 0);
}
