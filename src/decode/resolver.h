/* libc's name lookups: which functions they are, and what their arguments and results say. */
#pragma once

#include "base/text.h"
#include "decode/raw_call.h"

#define RESOLVER_NAME_MAX 255
#define RESOLVER_ADDRESSES 32

enum resolver_style {
    RESOLVER_ADDRINFO,  /* returns an EAI_ code, and a list through an argument */
    RESOLVER_HOSTENT,   /* returns a hostent or NULL */
    RESOLVER_HOSTENT_R, /* gives a hostent and an h_errno through two arguments in a row */
    RESOLVER_QUERY,     /* returns a length or -1 */
};

struct resolver_function {
    const char *name;
    enum resolver_style style;
    uint8_t name_argument;
    uint8_t result_argument;
};

/* Older glibc has the res_ functions under names that start with two underscores. NULL if none. */
const struct resolver_function *resolver_function_named(const char *name);

/* gethostbyname2_r has the most. */
#define RESOLVER_ARGS 7

/* A call by a 64-bit program. */
struct resolver_call {
    const struct resolver_function *function;
    uint64_t args[RESOLVER_ARGS];
    char name[TEXT_ROOM(RESOLVER_NAME_MAX)]; /* empty if none was given */
};

struct resolver_outcome {
    bool failed;
    const char *result;   /* "ok", an error's name, or "failed" where the reason is out of reach */
    size_t address_count; /* 0 if the name was itself an address */
    struct ip_address addresses[RESOLVER_ADDRESSES];
};

/* Reads the name that is asked for, as the call begins. */
void resolver_read_name(struct resolver_call *call, const struct memory *memory);

void resolver_read_outcome(const struct resolver_call *call, const struct memory *memory,
                           uint64_t returned, struct resolver_outcome *outcome);

/* EAI_NONAME, HOST_NOT_FOUND and so on; "failed" for an unknown one. */
const char *addrinfo_error_name(int code);
const char *host_error_name(int code);
