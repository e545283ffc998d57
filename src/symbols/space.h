/*
 * The code in one address space: which ELF objects are mapped where, and their functions.
 *
 * Make a space for each process, share it among those that share memory, and replace it at exec.
 * It reads nothing until it is asked. `tid` is always some live thread in the space. All spaces
 * of one cache belong to one thread.
 */
#pragma once

#include "symbols/object.h"

struct mapped_object {
    const char *path; /* as the target names it; valid UTF-8 */
    uint64_t id;      /* of the file; with `bias`, it identifies this load of it */
    uint64_t bias;    /* run-time address less the address in the file */
    uint64_t code_start;
    uint64_t code_end;
    bool is_main;
    bool is_loader; /* the interpreter; a static program has none */
    bool is_go;
    bool is_64_bit;
    bool is_shared; /* mapped so that writing to its code would change the file */
};

struct code_space *code_space_create(struct object_cache *cache);
void code_space_destroy(struct code_space *space);

/*
 * Call it after an mmap or mprotect with PROT_EXEC, or when the loader says so. It costs nothing.
 * New code is noticed without this, but not code that has replaced other code.
 */
void code_space_changed(struct code_space *space);

/* By address, without the vdso. Valid until the next call of this function. */
const struct mapped_object *code_space_objects(struct code_space *space, pid_t tid, size_t *count);

/* Of an object just listed. Never NULL, and valid until the space is next listed or unwound. */
const struct function_table *code_space_functions(struct code_space *space, pid_t tid,
                                                  const struct mapped_object *mapped);

/*
 * Puts in the cache what a first stack through each of the process's objects would read: the
 * program's, then its libraries' in the order of loading, until the monotonic `deadline_us`.
 */
void code_space_read_ahead(struct object_cache *cache, pid_t pid, int64_t deadline_us);

struct code_location {
    struct elf_object *object; /* NULL for code that is in no ELF file, such as a JIT's */
    uint64_t address;          /* in the object, if there is one */
};

/*
 * For unwinding. False unless the address is in executable memory. The object has its call frame
 * information, and its files are left open if they are still needed to describe it.
 */
bool code_space_locate(struct code_space *space, pid_t tid, uint64_t address,
                       struct code_location *location);
