// A stack machine that dispatches through a table of handlers, and a program for it that finds
// the longest Collatz chain below a limit. It needs no libc: build it with build.sh.

typedef unsigned int u32;

enum opcode { PUSH, LOAD, STORE, ADD, MUL, HALVE, AND, LESS, JUMP, JUMP_IF_ZERO, HALT };
enum variable { START, N, STEPS, BEST_START, BEST_STEPS, VARIABLES };

struct machine {
    const u32 *code;
    u32 pc;
    u32 depth;
    u32 halted;
    u32 stack[8];
    u32 variables[VARIABLES];
};

static u32 operand(struct machine *m) { return m->code[m->pc++]; }
static void push(struct machine *m, u32 value) { m->stack[m->depth++] = value; }
static u32 pop(struct machine *m) { return m->stack[--m->depth]; }

static void op_push(struct machine *m) { push(m, operand(m)); }
static void op_load(struct machine *m) { push(m, m->variables[operand(m)]); }
static void op_store(struct machine *m) { m->variables[operand(m)] = pop(m); }
static void op_add(struct machine *m) { push(m, pop(m) + pop(m)); }
static void op_mul(struct machine *m) { push(m, pop(m) * pop(m)); }
static void op_halve(struct machine *m) { push(m, pop(m) / 2); }
static void op_and(struct machine *m) { push(m, pop(m) & pop(m)); }
static void op_jump(struct machine *m) { m->pc = m->code[m->pc]; }
static void op_halt(struct machine *m) { m->halted = 1; }

static void op_less(struct machine *m) {
    u32 right = pop(m);
    push(m, pop(m) < right);
}

static void op_jump_if_zero(struct machine *m) {
    u32 target = operand(m);
    if (pop(m) == 0)
        m->pc = target;
}

static void (*const handlers[])(struct machine *) = {
    op_push, op_load, op_store, op_add,  op_mul,          op_halve,
    op_and,  op_less, op_jump,  op_jump_if_zero, op_halt,
};

__attribute__((noinline)) static void dispatch(struct machine *m) {
    while (!m->halted)
        handlers[operand(m)](m);
}

// Where each line of the program begins.
enum label { NEXT_START = 0, STEP = 18, EVEN = 44, COUNT = 49, CHAIN_DONE = 58, FINISH = 75 };

static const u32 collatz[] = {
    [NEXT_START] = LOAD, START, PUSH, 1, ADD, STORE, START,
    LOAD, START, STORE, N, PUSH, 0, STORE, STEPS, JUMP, FINISH, HALT,

    [STEP] = PUSH, 1, LOAD, N, LESS, JUMP_IF_ZERO, CHAIN_DONE,
    LOAD, N, PUSH, 1, AND, JUMP_IF_ZERO, EVEN,
    LOAD, N, PUSH, 3, MUL, PUSH, 1, ADD, STORE, N, JUMP, COUNT,

    [EVEN] = LOAD, N, HALVE, STORE, N,
    [COUNT] = LOAD, STEPS, PUSH, 1, ADD, STORE, STEPS, JUMP, STEP,

    [CHAIN_DONE] = LOAD, BEST_STEPS, LOAD, STEPS, LESS, JUMP_IF_ZERO, NEXT_START,
    LOAD, STEPS, STORE, BEST_STEPS, LOAD, START, STORE, BEST_START, JUMP, NEXT_START,

    [FINISH] = LOAD, START, PUSH, 10000, LESS, JUMP_IF_ZERO, STEP - 1, JUMP, STEP,
};

struct iovec {
    const char *bytes;
    u32 length;
};

__attribute__((import_module("wasi_snapshot_preview1"), import_name("fd_write")))
u32 fd_write(u32 fd, const struct iovec *vectors, u32 count, u32 *written);

__attribute__((noinline)) static void print(const char *text) {
    struct iovec vector = {text, 0};
    u32 written;
    while (text[vector.length])
        vector.length++;
    fd_write(1, &vector, 1, &written);
}

__attribute__((noinline)) static void print_number(u32 number) {
    char digits[11];
    char *first = digits + 10;
    *first = 0;
    do
        *--first = '0' + number % 10;
    while (number /= 10);
    print(first);
}

void _start(void) {
    static struct machine m = {.code = collatz};
    dispatch(&m);
    print("The longest Collatz chain below 10000 starts at ");
    print_number(m.variables[BEST_START]);
    print(" and takes ");
    print_number(m.variables[BEST_STEPS]);
    print(" steps.\n");
}
