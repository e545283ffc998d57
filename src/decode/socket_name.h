/* A sockaddr of any family that tcptrace shows. */
#pragma once

#include "base/address.h"

#define UNIX_NAME_MAX 108

struct unix_name {
    uint8_t length;            /* 0 if unnamed */
    char bytes[UNIX_NAME_MAX]; /* no terminator; an abstract name starts with @ */
};

struct socket_name {
    bool unspecified;         /* AF_UNSPEC, with which connect() disconnects */
    struct endpoint endpoint; /* IP_NONE unless it is an IP address */
    struct unix_name path;
};

/* Leaves `name` empty if the bytes are too few, or of another family. */
void socket_name_decode(struct socket_name *name, const void *sockaddr, size_t length);

/* From the bytes of sun_path. */
void unix_name_decode(struct unix_name *name, const char *path, size_t length);

bool socket_name_equal(const struct socket_name *left, const struct socket_name *right);
