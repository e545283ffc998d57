/*
 * IP addresses as values. A v4-mapped address is always stored as IPv4, and unused bytes are zero,
 * so two addresses are equal exactly when their bytes are, and one can serve as a hash key.
 */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

#define DNS_PORT 53

enum ip_version {
    IP_NONE = 0,
    IP_V4 = 4,
    IP_V6 = 6,
};

struct ip_address {
    uint8_t version; /* enum ip_version */
    uint8_t bytes[16];
};

struct endpoint {
    struct ip_address address;
    uint16_t port; /* in host order; 0 if there is none */
};

#define IP_V4_LENGTH 4

static inline struct ip_address ip_address_v4(const void *four_bytes)
{
    struct ip_address address = {.version = IP_V4};

    memcpy(address.bytes, four_bytes, IP_V4_LENGTH);
    return address;
}

struct ip_address ip_address_v6(const void *sixteen_bytes);

static inline bool ip_address_equal(const struct ip_address *left, const struct ip_address *right)
{
    return memcmp(left, right, sizeof *left) == 0;
}

static inline bool ip_address_is_wildcard(const struct ip_address *address)
{
    static const uint8_t zeros[sizeof address->bytes];

    return memcmp(address->bytes, zeros, sizeof zeros) == 0;
}

bool ip_address_is_loopback(const struct ip_address *address);
bool endpoint_equal(const struct endpoint *left, const struct endpoint *right);

MUST_CHECK bool ip_address_parse(struct ip_address *address, const char *text, size_t length);

/* Reads an IPv4 address at the start of the text. Returns where it ends, or NULL. */
const char *ip_address_read_v4(struct ip_address *address, const char *text, const char *end);

void ip_address_format(struct buffer *buffer, const struct ip_address *address);

/* "192.0.2.1:80" or "[2001:db8::1]:80". */
void endpoint_format(struct buffer *buffer, const struct endpoint *endpoint);

#define ENDPOINT_ROOM sizeof "[ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255]:65535"

/* The same, into ENDPOINT_ROOM bytes. Returns the end of the text, which has no NUL. */
char *endpoint_put(char *text, const struct ip_address *address, uint16_t port);

/* Reads a sockaddr_in or sockaddr_in6. False for another family, or too few bytes. */
MUST_CHECK bool endpoint_from_sockaddr(struct endpoint *endpoint, const void *bytes, size_t length);
