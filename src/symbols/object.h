/*
 * What is known of one ELF file, shared by every process that maps it. Its parts are read when they
 * are first needed, and its files are open only meanwhile.
 */
#pragma once

#include "base/hash.h"
#include "symbols/cfi.h"
#include "symbols/functions.h"
#include "symbols/maps.h"

#include <sys/stat.h>

#define CODE_SEGMENTS_MAX 8

struct code_segment {
    uint64_t address;
    uint64_t offset;
    uint64_t length;
};

/* The frames of one address; see places.h. */
struct known_place {
    UT_hash_handle hh;
    uint64_t address;
    size_t count;
    struct frame frames[];
};

struct elf_object {
    struct elf_object *prev, *next;
    struct object_cache *cache;
    size_t users;
    uint64_t id;
    char *path; /* valid UTF-8 */
    struct stat status;
    bool is_image; /* rebuilt from one process's memory, and so not shared */

    bool is_64_bit;
    bool is_go;
    struct code_segment segments[CODE_SEGMENTS_MAX];
    size_t segment_count;

    struct elf_file file;
    struct elf_file debug;
    bool has_functions;
    bool has_cfi;
    bool has_lines;
    struct function_table functions;
    struct cfi_table cfi;
    struct line_table *lines;
    struct known_place *places;
};

/* A zeroed cache is empty. It keeps a few objects that nobody uses, as programs are run again. */
struct object_cache {
    struct elf_object *objects; /* the longest unused first */
    uint64_t last_id;
    size_t unused;
};

/* Ends every object, held or not. */
void object_cache_deinit(struct object_cache *cache);

/* Takes `fd`, and returns its object, to be released, or NULL if it is not ELF. */
struct elf_object *object_cache_get(struct object_cache *cache, int fd, const char *path,
                                    bool is_image);

struct elf_object *elf_object_hold(struct elf_object *object);
void elf_object_release(struct elf_object *object);

void elf_object_clear_places(struct elf_object *object);

/* What a mapping adds to the object's own addresses. False if it maps none of its code. */
bool elf_object_bias(const struct elf_object *object, const struct mapping *mapping,
                     uint64_t *bias);

/* Takes `fd`, and opens the debug file too. False if it is no longer the same file. */
bool elf_object_open(struct elf_object *object, int fd, pid_t tid, const char *path);
void elf_object_close(struct elf_object *object);

/* Each needs the files open the first time. */
void elf_object_load_functions(struct elf_object *object);
void elf_object_load_cfi(struct elf_object *object);

/* Loads all that describing an address needs, and closes the files. */
void elf_object_load_lines(struct elf_object *object);
