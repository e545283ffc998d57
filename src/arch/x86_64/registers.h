/* The x86-64 registers that unwinding needs, in DWARF's numbering, which is also libunwind's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/user.h>

enum {
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    REGISTER_IP = 16,
    REGISTER_COUNT,
};

struct registers {
    uint64_t values[REGISTER_COUNT];
    bool after_call; /* the instruction that matters is the one before the IP */
};

/* Of a thread in a ptrace stop. False if it has gone, or runs 32-bit code. */
static inline bool registers_read(struct registers *registers, pid_t tid)
{
    const uint64_t code_segment_64 = 0x33;
    struct user_regs_struct user;

    if (ptrace(PTRACE_GETREGS, tid, 0, &user) != 0 || user.cs != code_segment_64)
        return false;
    *registers = (struct registers){
        .values = {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp, user.rsp,
                   user.r8, user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15,
                   user.rip},
        .after_call = (int64_t)user.orig_rax >= 0,
    };
    return true;
}
