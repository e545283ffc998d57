/* Source lines and inlined functions, from DWARF. No other file is ever opened for them. */
#pragma once

#include "symbols/elf_file.h"

#define INLINE_DEPTH_MAX 16

/* Its text may hold any bytes, and lives as long as the table. */
struct source_place {
    const char *function; /* mangled; NULL for the function that was not inlined */
    const char *file;     /* NULL if unknown */
    const char *folder;   /* that a relative `file` starts from; NULL if unknown */
    int line;
};

struct line_table;

bool has_line_table(const struct elf_file *file);

/* Closes the file. NULL if it has no usable debug information. */
struct line_table *line_table_create(struct elf_file *file);
void line_table_destroy(struct line_table *table);

/* The calls inlined at an address, innermost first, then their host. Returns at least 1. */
size_t line_table_find(struct line_table *table, uint64_t address,
                       struct source_place places[INLINE_DEPTH_MAX + 1]);
