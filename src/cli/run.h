/* One run of tcptrace, from its command line to its exit status. */
#pragma once

/* Does not return if a spawned command died of a signal: tcptrace then dies of the same. */
int run_command_line(int argc, char **argv);
