/* For a tracee whose first argument names what it is to do, and whose second may give a size. */
#pragma once

#include "support.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct scenario {
    const char *name;
    void (*run)(int size);
};

#define RUN_SCENARIO(table, argc, argv) run_scenario(table, COUNT_OF(table), argc, argv)

static inline int run_scenario(const struct scenario *table, size_t count, int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < count; i++) {
        if (strcmp(table[i].name, argv[1]) == 0) {
            table[i].run(argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0);
            return EXIT_SUCCESS;
        }
    }
    errx(EXIT_FAILURE, "no such scenario");
}

/* With a small stack, so that thousands fit. */
static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 * 1024);
    errno = pthread_create(&thread, &attributes, run, argument);
    if (errno != 0)
        err(EXIT_FAILURE, "pthread_create");
    pthread_attr_destroy(&attributes);
    return thread;
}
