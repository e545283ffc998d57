/*
 * Opening the files behind a process's code, wherever its root is. The target chooses the paths, so
 * nothing is opened for reading until it is known to be a regular file, and nothing is taken on its
 * name alone.
 */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/maps.h"

/* The very file that is mapped, or -1. */
int open_mapped_file(pid_t tid, const struct mapping *mapping);

/*
 * A file rebuilt from what is mapped of it, or -1: for the vdso, and files that are out of reach.
 */
int open_mapped_image(pid_t tid, const struct maps *maps, const struct mapping *mapping);

/* Looks where gdb does, in the thread's root and then in ours. `path` is that of `file`. */
bool open_debug_file(struct elf_file *debug, const struct elf_file *file, pid_t tid,
                     const char *path);
