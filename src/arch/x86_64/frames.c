/* The System V calling convention, and the registers around a breakpoint. */
#include "arch/breakpoint.h"

#include <sys/ptrace.h>

#define WORD sizeof(uint64_t)
#define RED_ZONE 128

void arch_break(void)
{
    __asm__ volatile("int3");
}

bool cpu_read(pid_t tid, struct cpu_state *cpu)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, &cpu->native) == 0;
}

void cpu_write(pid_t tid, const struct cpu_state *cpu)
{
    ptrace(PTRACE_SETREGS, tid, NULL, &cpu->native);
}

struct position cpu_position(const struct cpu_state *cpu)
{
    return (struct position){cpu->native.rip, cpu->native.rsp};
}

void cpu_move(struct cpu_state *cpu, struct position position)
{
    cpu->native.rip = position.ip;
    cpu->native.rsp = position.sp;
}

uint64_t cpu_result(const struct cpu_state *cpu)
{
    return cpu->native.rax;
}

uint64_t cpu_breakpoint(const struct cpu_state *cpu)
{
    return cpu->native.rip - 1;
}

uint64_t cpu_argument(const struct cpu_state *cpu, const struct memory *memory, size_t index)
{
    const struct user_regs_struct *regs = &cpu->native;
    const uint64_t in_registers[] = {regs->rdi, regs->rsi, regs->rdx,
                                     regs->rcx, regs->r8,  regs->r9};
    uint64_t value = 0;

    if (index < COUNT_OF(in_registers))
        return in_registers[index];
    (void)memory_read_words(memory, regs->rsp + (1 + index - COUNT_OF(in_registers)) * WORD, WORD,
                            &value, 1);
    return value;
}

bool cpu_return_position(const struct cpu_state *cpu, const struct memory *memory,
                         struct position *position)
{
    position->sp = cpu->native.rsp + WORD;
    return memory_read_words(memory, cpu->native.rsp, WORD, &position->ip, 1);
}

uint64_t arch_return_slot(const struct position *position)
{
    return position->sp - WORD;
}

void cpu_prepare_syscall(struct cpu_state *cpu, uint64_t address, long number,
                         const uint64_t args[CALL_ARGS])
{
    struct user_regs_struct *regs = &cpu->native;

    /* So that the kernel does not restart a call that the thread was in. */
    regs->orig_rax = UINT64_MAX;
    regs->rip = address;
    regs->rax = (uint64_t)number;
    regs->rdi = args[0];
    regs->rsi = args[1];
    regs->rdx = args[2];
    regs->r10 = args[3];
    regs->r8 = args[4];
    regs->r9 = args[5];
}

uint64_t cpu_spare_stack(const struct cpu_state *cpu, size_t size)
{
    return (cpu->native.rsp - RED_ZONE - size) & ~(WORD - 1);
}

ptrdiff_t arch_find_syscall(const uint8_t *code, size_t length)
{
    const uint8_t *found = memmem(code, length, "\x0f\x05", 2);

    return found ? found - code : -1;
}

/* The length of an instruction `ff /2`, from its ModRM and SIB bytes; 0 if it is another. */
static size_t indirect_call_length(const uint8_t *code, size_t available)
{
    unsigned mode = code[1] >> 6;
    unsigned base = code[1] & 7U;
    size_t length = 2;

    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    if (mode != 3 && base == 4) {
        length++;
        base = available > 2 ? code[2] & 7U : 0;
    }
    if (mode == 2 || (mode == 0 && base == 5))
        return length + 4;
    return mode == 1 ? length + 1 : length;
}

bool arch_is_return_site(const uint8_t before[RETURN_CONTEXT], const uint8_t after[RETURN_CONTEXT])
{
    static const uint8_t sigreturn[RETURN_CONTEXT] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    const uint8_t *end = before + RETURN_CONTEXT;

    for (size_t length = 2; length <= 7; length++) {
        if (indirect_call_length(end - length, length) == length)
            return true;
    }
    return end[-5] == 0xe8 || memcmp(after, sigreturn, sizeof sigreturn) == 0;
}
