"""Random C programs that keep their own account of calls, from a seed.

Each function is told who called it, and counts that. Now and then it stalls, and notes for how
long. The compiler makes of the rest what it will: tail calls, jump tables, cold parts, shared and
shrink-wrapped epilogues.
"""

import random

PRELUDE = """
#include <setjmp.h>
#include "target.h"

typedef unsigned function(unsigned x, int fuel, int caller);
static unsigned long edges[COUNT + 1][COUNT], stalled_ns[COUNT];
static volatile unsigned sink;
static jmp_buf top;

TRACED void stall(int who) { stalled_ns[who] += spin(300000); }
__attribute__((cold)) TRACED void complain(unsigned x) { sink += x; }
"""

MAIN = """
int main(void)
{
    static volatile unsigned x = 1;

    gate();
    for (volatile unsigned round = 0; round < ROUNDS; round++)
        if (!setjmp(top))
            x = table[round % COUNT](x * 2654435761U + round, 5, COUNT);
    printf("%u %u\\n", x, sink);
    for (int callee = 0; callee < COUNT; callee++) {
        fprintf(stderr, "measured f%d %lu\\n", callee, stalled_ns[callee]);
        for (int caller = 0; caller <= COUNT; caller++)
            if (edges[caller][callee])
                printf("edge f%d f%d %lu\\n", caller, callee, edges[caller][callee]);
    }
    return 0;
}
"""


class _Function:
    def __init__(self, chance, number, count, wild):
        self.chance, self.number, self.count, self.wild = chance, number, count, wild

    def condition(self):
        shift, bits = self.chance.randrange(24), self.chance.choice([1, 1, 3, 7])
        return self.chance.choice(
            [
                f"x >> {shift} & {bits}",
                f"!(x >> {shift} & {bits})",
                f"(int)(x << {shift}) < {self.chance.randrange(-2**30, 2**30)}",
                f"x << {shift} > {self.chance.randrange(2**32)}U",
            ]
        )

    def value(self):
        return f"(x * {self.chance.randrange(2**31) | 1}U + {self.chance.randrange(99)}) ^ x >> 9"

    def call(self):
        # A compiler would turn a direct call of itself into a loop.
        callee = f"f{(self.number + self.chance.randrange(1, self.count)) % self.count}"
        if self.chance.random() < 0.25:
            callee = "table[(x >> 5) % COUNT]"
        return f"{callee}({self.value()}, fuel - 1, {self.number})"

    def ending(self):
        call = self.call()
        tail = f"return {call};" if self.wild or "table" not in call else f"return {call} + 1;"
        return self.chance.choice([f"return {self.value()};", f"return {self.call()} + x;", tail])

    def block(self, depth):
        return (
            "{ " + " ".join(self.statement(depth) for _ in range(self.chance.randint(1, 2))) + " }"
        )

    def switch(self, depth):
        cases = (f"case {n}: x += {n}; {self.statement(depth)} break;" for n in range(6))
        return f"switch (x >> 11 & 7) {{ {' '.join(cases)} }}"

    def statement(self, depth):
        simple = [
            lambda: f"x = {self.value()};",
            lambda: f"x ^= {self.call()};",
            lambda: "sink += x;",
            lambda: f"if (x % 251 == 0) stall({self.number});",
            lambda: f"if ({self.condition()}) {self.ending()}",
            lambda: "if (x % 13 == 0) { complain(x); return x / 3 + sink; }",
            lambda: "{ volatile char bytes[(x & 31) + 1]; bytes[0] = x; x += bytes[0]; }",
        ]
        nested = [
            lambda: f"if ({self.condition()}) {self.block(depth - 1)} else {self.block(depth - 1)}",
            lambda: f"for (unsigned i = x >> 7 & 3; i; i--) {self.block(depth - 1)}",
            lambda: self.switch(depth - 1),
        ]
        jump = [lambda: "if (x % 397 == 0) longjmp(top, 1);"]
        return self.chance.choice(simple + nested * (depth > 0) + jump * self.wild)()

    def source(self):
        lines = [f"edges[caller][{self.number}]++;"]
        if self.chance.random() < 0.2:
            lines.append(f"return {self.value()};")
        else:
            lines.append("if (fuel <= 0) return x + 1;")
            lines += [self.statement(2) for _ in range(self.chance.randrange(4))]
            lines.append(self.ending())
        body = "\n    ".join(lines)
        return (
            f"TRACED unsigned f{self.number}(unsigned x, int fuel, int caller)\n{{\n    {body}\n}}"
        )


def generate(seed, wild, count=40, rounds=3000):
    """Functions f0 to f39, called by `f40`, which is main. `wild` adds longjmp, and tail calls
    through pointers."""
    chance = random.Random(seed)
    names = ", ".join(f"f{number}" for number in range(count))
    parts = [f"#define COUNT {count}\n#define ROUNDS {rounds}", PRELUDE, f"function {names};"]
    parts.append(f"function *volatile table[] = {{ {names} }};")
    parts += [_Function(chance, number, count, wild).source() for number in range(count)]
    return "\n".join([*parts, MAIN])
