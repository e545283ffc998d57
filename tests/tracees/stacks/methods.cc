// Sends one byte from a method of a template.
#include <sys/socket.h>

namespace shop
{
template <typename Item> struct Cart {
    int fd;

    __attribute__((noinline, used)) void submit(const Item &item) const
    {
        send(fd, &item, 1, 0);
    }
};
} // namespace shop

int main()
{
    int sockets[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
        return 1;
    shop::Cart<int>{sockets[0]}.submit(7);
}
