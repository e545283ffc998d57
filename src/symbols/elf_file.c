#include "symbols/elf_file.h"

#include "base/macros.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOTE_BYTES_MAX 4096
#define NOTE_SEGMENTS_MAX 8

/* With extended numbering a sparse file could make libelf allocate without limit. */
static bool has_plain_counts(int fd)
{
    union {
        Elf64_Ehdr wide;
        Elf32_Ehdr narrow;
    } header;

    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return false;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
        return header.narrow.e_phnum != PN_XNUM &&
               (header.narrow.e_shnum != 0 || header.narrow.e_shoff == 0);
    return header.wide.e_phnum != PN_XNUM && (header.wide.e_shnum != 0 || header.wide.e_shoff == 0);
}

bool elf_file_open(struct elf_file *file, int fd)
{
    GElf_Ehdr header;

    *file = (struct elf_file){.fd = fd};
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    if (has_plain_counts(fd))
        file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (gelf_getehdr(file->elf, &header) && header.e_ident[EI_DATA] == ELFDATA2LSB &&
        (header.e_type == ET_EXEC || header.e_type == ET_DYN))
        return true;
    elf_end(file->elf);
    file->elf = NULL;
    close(fd);
    return false;
}

Elf *elf_file_detach(struct elf_file *file)
{
    Elf *elf = file->elf;

    if (elf) {
        elf_cntl(elf, ELF_C_FDDONE);
        close(file->fd);
    }
    file->elf = NULL;
    return elf;
}

void elf_file_close(struct elf_file *file)
{
    elf_end(elf_file_detach(file));
}

static bool is_readable(Elf_Scn *section, GElf_Shdr *header)
{
    return gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
           header->sh_size <= ELF_SECTION_BYTES_MAX;
}

Elf_Data *elf_section_data(Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr compressed;

    if (!is_readable(section, &header))
        return NULL;
    if ((header.sh_flags & SHF_COMPRESSED) &&
        (!gelf_getchdr(section, &compressed) || compressed.ch_size > ELF_SECTION_BYTES_MAX ||
         elf_compress(section, 0, 0) < 0))
        return NULL;

    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

static const char *section_name(const struct elf_file *file, size_t offset)
{
    size_t index;

    if (elf_getshdrstrndx(file->elf, &index) != 0)
        return "";

    const Elf_Data *names = elf_section_data(elf_getscn(file->elf, index));
    if (!names || offset >= names->d_size || ((char *)names->d_buf)[names->d_size - 1] != '\0')
        return "";
    return (char *)names->d_buf + offset;
}

Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
                               const char **name)
{
    section = elf_nextscn(file->elf, section);
    if (!section || !gelf_getshdr(section, header))
        return NULL;
    *name = section_name(file, header->sh_name);
    return section;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    const char *its_name;

    while ((section = elf_file_next_section(file, section, header, &its_name))) {
        if (header->sh_type != SHT_NOBITS && strcmp(its_name, name) == 0)
            break;
    }
    return section;
}

bool elf_file_next_segment(const struct elf_file *file, uint32_t type, int *index,
                           GElf_Phdr *header)
{
    while (gelf_getphdr(file->elf, (*index)++, header)) {
        if (header->p_type == type)
            return true;
    }
    return false;
}

uint8_t *elf_file_copy(const struct elf_file *file, uint64_t offset, uint64_t length)
{
    uint8_t *bytes = length > 0 && length <= ELF_SECTION_BYTES_MAX ? malloc(length) : NULL;

    if (bytes && pread(file->fd, bytes, length, (off_t)offset) == (ssize_t)length)
        return bytes;
    free(bytes);
    return NULL;
}

static struct bytes find_build_id(Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t name_at;
    size_t value_at;

    for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name_at, &value_at)) != 0;) {
        const uint8_t *bytes = notes->d_buf;

        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name_at, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return (struct bytes){bytes + value_at, note.n_descsz};
    }
    return (struct bytes){0};
}

struct bytes elf_file_build_id(const struct elf_file *file)
{
    struct bytes id = {0};
    GElf_Shdr section_header;
    GElf_Phdr segment;
    int index = 0;

    /* A debug file's segments may be stale, and an image from memory has no sections. */
    Elf_Scn *section = elf_file_section(file, ".note.gnu.build-id", &section_header);
    if (section)
        return find_build_id(elf_section_data(section));
    for (int i = 0; i < NOTE_SEGMENTS_MAX && id.length == 0; i++) {
        if (elf_file_next_segment(file, PT_NOTE, &index, &segment))
            id = find_build_id(elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
                                                    MIN(segment.p_filesz, NOTE_BYTES_MAX),
                                                    ELF_T_NHDR));
    }
    return id;
}
