#include "decode/resolver.h"

#include "decode/messages.h"

#include <netdb.h>

#define SMALLEST_PAGE 4096

static const struct resolver_function functions[] = {
    {"getaddrinfo", RESOLVER_ADDRINFO, 0, 3},       {"gethostbyname", RESOLVER_HOSTENT, 0, 0},
    {"gethostbyname2", RESOLVER_HOSTENT, 0, 0},     {"gethostbyname_r", RESOLVER_HOSTENT_R, 0, 4},
    {"gethostbyname2_r", RESOLVER_HOSTENT_R, 0, 5}, {"res_query", RESOLVER_QUERY, 0, 0},
    {"res_search", RESOLVER_QUERY, 0, 0},           {"res_querydomain", RESOLVER_QUERY, 0, 0},
    {"res_nquery", RESOLVER_QUERY, 1, 0},           {"res_nsearch", RESOLVER_QUERY, 1, 0},
    {"res_nquerydomain", RESOLVER_QUERY, 1, 0},
};

const struct resolver_function *resolver_function_named(const char *name)
{
    if (strncmp(name, "__res_", strlen("__res_")) == 0)
        name += strlen("__");
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(name, functions[i].name) == 0)
            return &functions[i];
    }
    return NULL;
}

#define NAMED(code) \
    case code:      \
        return #code

const char *addrinfo_error_name(int code)
{
    switch (code) {
        NAMED(EAI_NONAME);
        NAMED(EAI_AGAIN);
        NAMED(EAI_FAIL);
        NAMED(EAI_NODATA);
        NAMED(EAI_ADDRFAMILY);
        NAMED(EAI_FAMILY);
        NAMED(EAI_SOCKTYPE);
        NAMED(EAI_SERVICE);
        NAMED(EAI_BADFLAGS);
        NAMED(EAI_MEMORY);
        NAMED(EAI_SYSTEM);
    default:
        return "failed";
    }
}

const char *host_error_name(int code)
{
    switch (code) {
        NAMED(HOST_NOT_FOUND);
        NAMED(TRY_AGAIN);
        NAMED(NO_RECOVERY);
        NAMED(NO_DATA);
    default:
        return "failed";
    }
}

void resolver_read_name(struct resolver_call *call, const struct memory *memory)
{
    uint64_t address = call->args[call->function->name_argument];
    char bytes[RESOLVER_NAME_MAX] = "";
    /* The string may end just before a page that is not mapped. */
    size_t first = MIN(sizeof bytes, SMALLEST_PAGE - address % SMALLEST_PAGE);

    if (address && memory->read(memory, address, bytes, first) && !memchr(bytes, '\0', first))
        memory->read(memory, address + first, bytes + first, sizeof bytes - first);
    text_from_bytes(call->name, sizeof call->name, bytes, strnlen(bytes, sizeof bytes));
}

static uint64_t read_pointer(const struct memory *memory, uint64_t address)
{
    uint64_t pointer = 0;

    (void)memory_read_words(memory, address, sizeof pointer, &pointer, 1);
    return pointer;
}

static void read_addrinfo(const struct memory *memory, uint64_t next,
                          struct resolver_outcome *outcome)
{
    struct addrinfo entry;

    for (size_t i = 0; i < RESOLVER_ADDRESSES && next; i++, next = (uintptr_t)entry.ai_next) {
        struct socket_name name;
        if (!memory->read(memory, next, &entry, sizeof entry))
            return;
        read_socket_name(memory, (uintptr_t)entry.ai_addr, entry.ai_addrlen, &name);
        if (name.endpoint.address.version != IP_NONE)
            outcome->addresses[outcome->address_count++] = name.endpoint.address;
    }
}

static void read_hostent(const struct memory *memory, uint64_t address,
                         struct resolver_outcome *outcome)
{
    struct hostent host;
    uint8_t bytes[sizeof(struct in6_addr)];

    outcome->failed = address == 0;
    if (!address || !memory->read(memory, address, &host, sizeof host))
        return;

    bool is_v4 = host.h_addrtype == AF_INET;
    for (size_t i = 0; i < RESOLVER_ADDRESSES; i++) {
        uint64_t entry = read_pointer(memory, (uintptr_t)host.h_addr_list + i * sizeof entry);
        if (!entry ||
            !memory->read(memory, entry, bytes, is_v4 ? sizeof(struct in_addr) : sizeof bytes))
            return;
        outcome->addresses[outcome->address_count++] =
            is_v4 ? ip_address_v4(bytes) : ip_address_v6(bytes);
    }
}

void resolver_read_outcome(const struct resolver_call *call, const struct memory *memory,
                           uint64_t returned, struct resolver_outcome *outcome)
{
    const uint64_t *results = &call->args[call->function->result_argument];
    int code = (int)(uint32_t)returned;
    uint64_t host_error = 0;
    struct ip_address literal;

    *outcome = (struct resolver_outcome){.failed = code != 0, .result = "failed"};
    switch (call->function->style) {
    case RESOLVER_ADDRINFO:
        outcome->result = addrinfo_error_name(code);
        read_addrinfo(memory, code == 0 ? read_pointer(memory, results[0]) : 0, outcome);
        break;
    case RESOLVER_HOSTENT:
        read_hostent(memory, returned, outcome);
        break;
    case RESOLVER_HOSTENT_R:
        (void)memory_read_words(memory, results[1], sizeof(int), &host_error, 1);
        outcome->result = host_error_name((int)host_error);
        read_hostent(memory, code == 0 ? read_pointer(memory, results[0]) : 0, outcome);
        break;
    case RESOLVER_QUERY:
        outcome->failed = code < 0;
        break;
    }
    if (!outcome->failed)
        outcome->result = "ok";
    if (call->name[0] == '\0' || ip_address_parse(&literal, call->name, strlen(call->name)))
        outcome->address_count = 0;
}
