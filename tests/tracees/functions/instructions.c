/*
 * Functions that start with each kind of instruction that has to be changed when it is moved. Each
 * returns 42 for the argument that main() gives it.
 */
#include "support.h"

#define FUNCTION(name, body) \
    ".globl " name "\n.type " name ", @function\n" name ":\n" body ".size " name ", .-" name "\n"

/* clang-format off */
__asm__(
    ".pushsection .data\n"
    "answer: .quad 42\n"
    "pointer: .quad helper\n"
    ".popsection\n"
    ".pushsection .text\n"
    "helper: mov $42, %eax\n ret\n"
    FUNCTION("mk_load", "mov answer(%rip), %rax\n ret\n")
    FUNCTION("mk_compare", "cmpw $42, answer(%rip)\n je helper\n ud2\n")
    FUNCTION("mk_push", "pushq answer(%rip)\n pop %rax\n ret\n")
    FUNCTION("mk_jump", "jmp helper\n")
    FUNCTION("mk_jump_indirect", "jmp *pointer(%rip)\n")
    FUNCTION("mk_call", "call helper\n ret\n")
    FUNCTION("mk_call_indirect", "call *pointer(%rip)\n ret\n")
    FUNCTION("mk_call_register", "call *%rdi\n ret\n")
    FUNCTION("mk_call_stack", "call *8(%rsp)\n ret\n")
    FUNCTION("mk_branch", "jz helper\n xor %eax, %eax\n ret\n")
    FUNCTION("mk_far_branch", "{disp32} jnz 1f\n jmp helper\n 1: ud2\n")
    FUNCTION("mk_count_branch", "jrcxz 1f\n ud2\n 1: jmp helper\n")
    FUNCTION("mk_return", "ret\n")
    FUNCTION("via_register", "mov pointer(%rip), %rdi\n call mk_call_register\n ret\n")
    FUNCTION("via_stack", "pushq pointer(%rip)\n call mk_call_stack\n pop %rdx\n ret\n")
    FUNCTION("via_flags", "xor %ecx, %ecx\n call mk_branch\n call mk_far_branch\n"
                          "call mk_count_branch\n call mk_return\n ret\n")
    ".popsection\n");
/* clang-format on */

long mk_load(void), mk_compare(void), mk_push(void), mk_jump(void), mk_jump_indirect(void),
    mk_call(void), mk_call_indirect(void), via_register(void), via_stack(void), via_flags(void);

int main(void)
{
    long (*const functions[])(void) = {mk_load,   mk_compare,       mk_push,      mk_jump,
                                       mk_call,   mk_jump_indirect, via_register, via_stack,
                                       via_flags, mk_call_indirect};

    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
            if (functions[i]() != 42)
                errx(EXIT_FAILURE, "function %zu went wrong", i);
        }
    }
    return EXIT_SUCCESS;
}
