#include "decode/socket_name.h"

#include <sys/socket.h>

void unix_name_decode(struct unix_name *name, const char *path, size_t length)
{
    length = MIN(length, UNIX_NAME_MAX);
    bool abstract = length > 0 && path[0] == '\0';

    name->length = (uint8_t)(abstract ? length : strnlen(path, length));
    memcpy(name->bytes, path, name->length);
    if (abstract)
        name->bytes[0] = '@';
}

void socket_name_decode(struct socket_name *name, const void *sockaddr, size_t length)
{
    sa_family_t family = 0;

    *name = (struct socket_name){0};
    if (length < sizeof family || endpoint_from_sockaddr(&name->endpoint, sockaddr, length))
        return;
    memcpy(&family, sockaddr, sizeof family);
    name->unspecified = family == AF_UNSPEC;
    if (family == AF_UNIX)
        unix_name_decode(&name->path, (const char *)sockaddr + sizeof family,
                         length - sizeof family);
}

bool socket_name_equal(const struct socket_name *left, const struct socket_name *right)
{
    return endpoint_equal(&left->endpoint, &right->endpoint) &&
           left->path.length == right->path.length &&
           memcmp(left->path.bytes, right->path.bytes, left->path.length) == 0;
}
