/* A library of the user's own, for LD_PRELOAD. It makes getpgrp() give itself away. */
#include <unistd.h>

pid_t getpgrp(void)
{
    return 4242;
}
