/*
 * An open ELF file that nothing vouches for. It is read, never mapped, so that truncating it raises
 * no SIGBUS, and no size that it claims is believed past a limit.
 */
#pragma once

#include "event/values.h"

#include <gelf.h>

#define ELF_SECTION_BYTES_MAX (UINT64_C(512) << 20)

/* A zeroed one is closed, and has no sections or segments. */
struct elf_file {
    Elf *elf;
    int fd;
};

/* Takes `fd`, which may be negative. False unless it is a program or library, or its debug file. */
bool elf_file_open(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);

/* Closes the file, but leaves what has been read from it to the caller. */
Elf *elf_file_detach(struct elf_file *file);

/* The section after `section`, or the first if that is NULL. `name` is never NULL. */
Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
                               const char **name);

/* NULL if there is no such section with contents. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Decompressed. NULL if it is unreadable or too large. */
Elf_Data *elf_section_data(Elf_Scn *section);

/* Finds the next segment of a type, from `*index` on, and moves `*index` past it. */
bool elf_file_next_segment(const struct elf_file *file, uint32_t type, int *index,
                           GElf_Phdr *header);

/* A copy of some of the file, for the caller to free, or NULL. */
uint8_t *elf_file_copy(const struct elf_file *file, uint64_t offset, uint64_t length);

/* Empty if it has none. Valid while the file is open. */
struct bytes elf_file_build_id(const struct elf_file *file);
