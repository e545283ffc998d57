/*
 * The timed calls that one thread is inside, and the `func` records that they give.
 *
 * Return addresses are never changed, as unwinders and shadow stacks read them. A call has ended
 * when its thread reaches the return address with the stack pointer that it will have there. Each
 * call gives exactly one finished record, without a duration if its end could not be seen.
 */
#pragma once

#include "arch/syscall.h"
#include "base/actor.h"
#include "capture/ptrace/probes/timed_function.h"
#include "track/tracker.h"

struct timed_call {
    const struct timed_function *function;
    struct position returns_to;
    int64_t hit_us;   /* when its breakpoint was reported */
    int64_t start_us; /* when the thread went on */
    int64_t inner_us; /* in timed calls inside it, with what timing them cost */
    bool enters_again;
    struct resolver_call *lookup; /* owned */
};

struct call_stack {
    struct timed_call *calls;
    size_t count;
    size_t capacity;
    int64_t jumped_us; /* when a jump began, if what it abandoned has not been cleared away yet */
    uint64_t jumped_sp;
};

/* A thread at a stop. */
struct stack_owner {
    struct call_stack *stack;
    const struct actor *who;
    const struct memory *memory;
    const struct event_sink *sink;
    struct tracker *tracker;
    bool flow;
    int64_t now_us;
};

/*
 * The thread is at the start of `function`. Returns the new call, whose start_us the caller may put
 * later, or NULL if it is not to be followed. If the return cannot be watched, it ends at once.
 */
struct timed_call *call_stack_enter(const struct stack_owner *owner,
                                    const struct timed_function *function,
                                    const struct position *returns_to, bool return_is_watched);

/* Whether a call has returned, if the thread is at `position`. */
bool call_stack_returns_to(const struct call_stack *stack, const struct position *position);

/* One has, with this result. `callers` may be empty. */
void call_stack_return(const struct stack_owner *owner, const struct position *position,
                       uint64_t result, struct stack callers);

/* Clears away what a longjmp has abandoned, now that the stack pointer is at `sp`. */
void call_stack_settle(const struct stack_owner *owner, uint64_t sp);

/* A signal has moved the thread back to the start of `function`, so the breakpoint there will be
 * run twice. */
void call_stack_note_replay(struct call_stack *stack, const struct timed_function *function,
                            uint64_t sp);

/*
 * The thread or the trace has ended: writes the calls still open as partial, and frees the stack.
 */
void call_stack_finish(const struct stack_owner *owner);
