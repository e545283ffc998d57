/*
 * tcptrace: shows a program's socket calls beside the kernel's view of each connection.
 *
 * A source makes events. A filter picks among them, the report adds them up, and a writer turns
 * them into lines. Includes point down this list:
 *
 *   cli/      options, and the wiring of all that follows; start at cli/run.c
 *   source/   where events come from: live/ runs ptrace/, preload/ or poll/; saved/ reads traces
 *   sockets/  which descriptor is which socket, and each connection's life
 *   dns/      lookups, from the packets that the target sends and receives
 *   symbols/  functions and stacks
 *   decode/   the bytes of syscalls and kernel structures, as values
 *   linux/    asking the kernel about processes and sockets
 *   arch/     all that is specific to x86-64
 *   report/   the report as text, JSON and HTML; findings/ has one rule a file
 *   analyze/  what events add up to, and the findings' evidence and thresholds
 *   output/   trace lines in each format, and the queue that writes them
 *   event/    the event, its field tables, and filters
 *   base/     buffers, addresses, safe text, errors
 */
#include "cli/run.h"

int main(int argc, char **argv)
{
    return run_command_line(argc, argv);
}
