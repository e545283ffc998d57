// Throws through timed functions, then spends time that is none of theirs.
#include "opaque.h"

#include <stdexcept>
#include <unistd.h>

namespace mk
{
OPAQUE void clean_up()
{
    BARRIER();
}

struct Guard {
    ~Guard()
    {
        clean_up();
    }
};

OPAQUE void thrower(int round)
{
    if (round % 2 == 0)
        throw std::runtime_error("even");
}

OPAQUE void middle(int round)
{
    const Guard guard;
    thrower(round);
}

OPAQUE int catcher()
{
    int caught = 0;

    for (int round = 0; round < 4; round++) {
        try {
            middle(round);
        } catch (const std::runtime_error &) {
            caught++;
            usleep(200000);
        }
    }
    return caught;
}
} // namespace mk

int main() // NOLINT(bugprone-exception-escape)
{
    return mk::catcher() == 2 ? 0 : 1;
}
