#include "base/address.h"

#include "base/digits.h"

#include <arpa/inet.h>
#include <netinet/in.h>

struct ip_address ip_address_v6(const void *sixteen_bytes)
{
    static const uint8_t mapped[12] = {[10] = 0xff, [11] = 0xff};
    struct ip_address address = {.version = IP_V6};

    memcpy(address.bytes, sixteen_bytes, sizeof address.bytes);
    if (memcmp(address.bytes, mapped, sizeof mapped) == 0)
        return ip_address_v4(address.bytes + sizeof mapped);
    return address;
}

bool ip_address_is_loopback(const struct ip_address *address)
{
    static const struct ip_address v6 = {IP_V6, {[15] = 1}};

    return address->version == IP_V4 ? address->bytes[0] == 127 : ip_address_equal(address, &v6);
}

bool endpoint_equal(const struct endpoint *left, const struct endpoint *right)
{
    return left->port == right->port && ip_address_equal(&left->address, &right->address);
}

static bool is_digit_at(const char *text, const char *end)
{
    return text < end && *text >= '0' && *text <= '9';
}

/* Takes what inet_pton() does, without its copy of the text: a saved line has two addresses. */
const char *ip_address_read_v4(struct ip_address *address, const char *text, const char *end)
{
    uint8_t bytes[IP_V4_LENGTH];

#pragma GCC unroll 4
    for (size_t i = 0; i < IP_V4_LENGTH; i++) {
        if ((i > 0 && (text == end || *text++ != '.')) || !is_digit_at(text, end))
            return NULL;

        /* Nothing may follow a leading zero. */
        unsigned value = (unsigned)(*text++ - '0');
        for (; value != 0 && value <= UINT8_MAX && is_digit_at(text, end); text++)
            value = value * 10 + (unsigned)(*text - '0');
        if (value > UINT8_MAX)
            return NULL;
        bytes[i] = (uint8_t)value;
    }
    *address = (struct ip_address){.version = IP_V4};
    for (size_t i = 0; i < IP_V4_LENGTH; i++)
        address->bytes[i] = bytes[i];
    return text;
}

static NEVER_INLINE bool parse_v6(struct ip_address *address, const char *text, size_t length)
{
    char terminated[INET6_ADDRSTRLEN];
    uint8_t bytes[sizeof address->bytes];

    if (length >= sizeof terminated || memchr(text, '\0', length))
        return false;
    memcpy(terminated, text, length);
    terminated[length] = '\0';
    if (inet_pton(AF_INET6, terminated, bytes) != 1)
        return false;
    *address = ip_address_v6(bytes);
    return true;
}

bool ip_address_parse(struct ip_address *address, const char *text, size_t length)
{
    struct ip_address v4;
    const char *end = ip_address_read_v4(&v4, text, text + length);

    if (!end || end != text + length)
        return parse_v6(address, text, length);
    *address = v4;
    return true;
}

static char *ip_address_put(char *text, const struct ip_address *address)
{
    if (address->version == IP_V6)
        return text + strlen(inet_ntop(AF_INET6, address->bytes, text, INET6_ADDRSTRLEN));

    /* By hand, because inet_ntop() goes through sprintf() and this can run twice on every line. */
    for (size_t i = 0; i < IP_V4_LENGTH; i++) {
        text = digits_put(text, address->bytes[i]);
        *text++ = '.';
    }
    return text - 1;
}

void ip_address_format(struct buffer *buffer, const struct ip_address *address)
{
    buffer_end_at(buffer, ip_address_put(buffer_reserve(buffer, INET6_ADDRSTRLEN), address));
}

char *endpoint_put(char *text, const struct ip_address *address, uint16_t port)
{
    bool bracketed = address->version == IP_V6;

    if (bracketed)
        *text++ = '[';
    text = ip_address_put(text, address);
    if (bracketed)
        *text++ = ']';
    *text++ = ':';
    return digits_put(text, port);
}

void endpoint_format(struct buffer *buffer, const struct endpoint *endpoint)
{
    char *text = buffer_reserve(buffer, ENDPOINT_ROOM);

    buffer_end_at(buffer, endpoint_put(text, &endpoint->address, endpoint->port));
}

bool endpoint_from_sockaddr(struct endpoint *endpoint, const void *bytes, size_t length)
{
    union {
        struct sockaddr_in6 v6;
        struct sockaddr_in v4;
    } name = {0};

    memcpy(&name, bytes, MIN(length, sizeof name));
    if (name.v4.sin_family == AF_INET && length >= sizeof name.v4)
        *endpoint = (struct endpoint){ip_address_v4(&name.v4.sin_addr), ntohs(name.v4.sin_port)};
    else if (name.v6.sin6_family == AF_INET6 &&
             length >= offsetof(struct sockaddr_in6, sin6_scope_id))
        *endpoint = (struct endpoint){ip_address_v6(&name.v6.sin6_addr), ntohs(name.v6.sin6_port)};
    else
        return false;
    return true;
}
