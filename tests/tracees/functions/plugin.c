/* A library for loader.c. */
#include "opaque.h"

int plugin_work(int value);

static OPAQUE int plugin_inner(int value)
{
    BARRIER();
    return value + 1;
}

int plugin_work(int value)
{
    return plugin_inner(value) * 2;
}

__attribute__((constructor)) static void start_up(void)
{
    plugin_inner(0);
}
