/* Ctrl-C during a replay: held back until the report of what was read has been written. */
#pragma once

/* Returns a descriptor that becomes readable on SIGINT, or -1 if that is ignored or blocked. */
int interrupt_hold(void);

/* Closes it. Does not return if there was a SIGINT: tcptrace then dies of it, as shells expect. */
void interrupt_release(int fd);
