/* Keeps a function whole and under its own name, whatever the optimizer knows about it. */
#pragma once

#ifdef __clang__
#define OPAQUE __attribute__((noinline, used))
#else
#define OPAQUE __attribute__((noipa))
#endif

/* Code that the optimizer may neither drop nor move a call across. */
#define BARRIER() __asm__ volatile("" ::: "memory")
