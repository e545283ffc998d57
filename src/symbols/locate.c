#include "symbols/locate.h"

#include "linux/procfs.h"
#include "linux/target_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define BLOCK_BYTES 65536
#define IMAGE_BYTES_MAX (UINT64_C(256) << 20)
#define BUILD_ID_BYTES_MAX 64

/*
 * A relative path starts at /proc, which need not be mounted. An `inode` of 0 accepts any. Overlay
 * file systems may change the high bits.
 */
PRINTF_LIKE(2) static int open_regular(uint64_t inode, const char *format, ...)
{
    char path[PATH_MAX];
    struct stat status;
    va_list arguments;
    int fd = -1;

    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    int handle =
        (size_t)length < sizeof path ? openat(proc_folder(), path, O_PATH | O_CLOEXEC) : -1;
    if (handle < 0)
        return -1;
    /* The size rules out most of /proc, where a read can block or consume. */
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size >= (off_t)sizeof(Elf64_Ehdr) &&
        (inode == 0 || (uint32_t)inode == (uint32_t)status.st_ino)) {
        (void)snprintf(path, sizeof path, "thread-self/fd/%d", handle);
        /* Without O_NONBLOCK a lease on the file would hold this up. */
        fd = openat(proc_folder(), path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    close(handle);
    return fd;
}

/*
 * On btrfs and overlays stat() and the maps name one file differently, so compare maps with maps.
 */
static bool maps_alike(int fd, const struct mapping *mapping)
{
    struct maps ours = {0};
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

    if (page == MAP_FAILED)
        return false;
    maps_read(&ours, getpid());
    munmap(page, 1);

    const struct mapping *ours_there = maps_find(&ours, (uintptr_t)page);
    bool alike = ours_there && mappings_share_file(ours_there, mapping);
    maps_deinit(&ours);
    return alike;
}

static int keep_if_mapped(int fd, const struct mapping *mapping)
{
    struct stat status;

    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_dev == mapping->device &&
                   status.st_ino == mapping->inode))
        return fd;
    if (maps_alike(fd, mapping))
        return fd;
    close(fd);
    return -1;
}

int open_mapped_file(pid_t tid, const struct mapping *mapping)
{
    uint64_t inode = mapping->inode;

    if (inode == 0)
        return -1;

    /* This way needs privilege. */
    int fd =
        open_regular(0, "%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start, mapping->end);
    if (fd < 0)
        fd = keep_if_mapped(open_regular(inode, "%d/root%s", tid, mapping->path), mapping);
    if (fd < 0)
        fd = keep_if_mapped(open_regular(inode, "%d/exe", tid), mapping);
    /* After a chroot, the maps give paths from our root. */
    if (fd < 0)
        fd = keep_if_mapped(open_regular(inode, "%s", mapping->path), mapping);
    return fd;
}

static bool copy_mapping(int fd, const struct memory *memory, const struct mapping *mapping)
{
    uint8_t block[BLOCK_BYTES];
    uint64_t length = mapping->end - mapping->start;

    for (uint64_t done = 0; done < length; done += sizeof block) {
        size_t part = MIN(sizeof block, length - done);

        if (!memory->read(memory, mapping->start + done, block, part))
            return true; /* a gap between segments */
        if (pwrite(fd, block, part, (off_t)(mapping->offset + done)) != (ssize_t)part)
            return false;
    }
    return true;
}

static int copy_image(struct memory memory, const struct maps *maps, const struct mapping *mapping)
{
    const struct mapping *part = mapping;
    uint64_t room = IMAGE_BYTES_MAX;
    char magic[SELFMAG];

    while (part > maps->items && part->offset != 0 && mappings_share_file(part - 1, mapping))
        part--;
    if (!memory.read(&memory, part->start, magic, SELFMAG) || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return -1;

    int fd = memfd_create("image", MFD_CLOEXEC);
    for (; fd >= 0 && part < maps->items + maps->count && mappings_share_file(part, mapping);
         part++) {
        if (part->end - part->start > room || !copy_mapping(fd, &memory, part))
            break;
        room -= part->end - part->start;
    }
    return fd;
}

int open_mapped_image(pid_t tid, const struct maps *maps, const struct mapping *mapping)
{
    struct memory_file file = {0};
    int fd = copy_image(memory_file_use(&file, tid, tid), maps, mapping);

    memory_file_forget(&file, tid);
    return fd;
}

/* What tells the right debug file from others. */
struct debug_link {
    struct bytes build_id;
    const char *name; /* NULL if the file names none */
    uint32_t checksum;
};

static struct debug_link read_debug_link(const struct elf_file *file)
{
    struct debug_link link = {.build_id = elf_file_build_id(file)};
    GElf_Shdr header;
    const Elf_Data *data = elf_section_data(elf_file_section(file, ".gnu_debuglink", &header));

    if (data && data->d_size > sizeof link.checksum) {
        size_t name_room = data->d_size - sizeof link.checksum;

        if (memchr(data->d_buf, '\0', name_room) && !strchr(data->d_buf, '/'))
            link.name = data->d_buf;
        memcpy(&link.checksum, (char *)data->d_buf + name_room, sizeof link.checksum);
    }
    return link;
}

static bool has_checksum(int fd, uint32_t expected)
{
    uint8_t block[BLOCK_BYTES];
    uLong checksum = 0;

    for (uint64_t done = 0; done <= ELF_SECTION_BYTES_MAX;) {
        ssize_t length = pread(fd, block, sizeof block, (off_t)done);

        if (length <= 0)
            return checksum == expected;
        checksum = crc32(checksum, block, (uInt)length);
        done += (uint64_t)length;
    }
    return false;
}

static bool try_debug_file(struct elf_file *debug, const struct debug_link *link, int fd)
{
    if (!elf_file_open(debug, fd))
        return false;

    struct bytes id = elf_file_build_id(debug);
    GElf_Shdr header;
    /* A link may name the stripped file itself, whose build id is right too. */
    if (!elf_file_section(debug, ".gnu_debuglink", &header) && id.length == link->build_id.length &&
        (id.length > 0 ? memcmp(id.data, link->build_id.data, id.length) == 0
                       : has_checksum(fd, link->checksum)))
        return true;
    elf_file_close(debug);
    return false;
}

static bool search_root(struct elf_file *debug, const struct debug_link *link, const char *root,
                        const char *path)
{
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};
    const char *last_slash = strrchr(path, '/');
    char id[BUILD_ID_BYTES_MAX * 2 + 1] = "";

    for (size_t i = 0; i < MIN(link->build_id.length, BUILD_ID_BYTES_MAX); i++)
        (void)snprintf(id + i * 2, sizeof "ff", "%02x", link->build_id.data[i]);
    if (*id && try_debug_file(
                   debug, link,
                   open_regular(0, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, id, id + 2)))
        return true;

    for (size_t i = 0; link->name && last_slash && i < COUNT_OF(places); i++) {
        if (try_debug_file(debug, link,
                           open_regular(0, "%s%s%.*s%s/%s", root, places[i][0],
                                        (int)(last_slash - path), path, places[i][1], link->name)))
            return true;
    }
    return false;
}

bool open_debug_file(struct elf_file *debug, const struct elf_file *file, pid_t tid,
                     const char *path)
{
    const struct debug_link link = read_debug_link(file);
    char root[sizeof "-2147483648/root"];

    (void)snprintf(root, sizeof root, "%d/root", tid);
    return search_root(debug, &link, root, path) || search_root(debug, &link, "", path);
}
