/* Loads a library, calls it twice and unloads it, three times over. */
#include "support.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    ready();
    for (int round = 0; argc == 2 && round < 3; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        int (*work)(int) = library ? (int (*)(int))dlsym(library, "plugin_work") : NULL;

        if (!work || work(1) != 4 || work(2) != 6)
            errx(EXIT_FAILURE, "the library does not work");
        dlclose(library);
    }
    return EXIT_SUCCESS;
}
