"""Python calls of each kind. With an argument, prints what cProfile counts of them."""

import gc
import sys


class First:
    def __init__(self):
        self.number = 1


class Second:
    def __init__(self):
        self.number = 2


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def numbers():
    yield -1
    yield from range(5)
    yield -2


def fails(number):
    if number % 2:
        raise ValueError(number)


def work():
    __import__("colorsys")
    total = fibonacci(15) + sum(numbers()) + sum(map(lambda each: each, range(11)))
    for number in range(7):
        total += First().number if number < 3 else Second().number
        try:
            fails(number)
        except ValueError:
            gc.collect()
    print(total)


print("ready", flush=True)
sys.stdin.readline()
if len(sys.argv) > 1:
    import cProfile
    import json

    profile = cProfile.Profile()
    profile.runcall(work)
    profile.create_stats()
    own = {key: stats for key, stats in profile.stats.items() if key[0] == __file__}
    print(json.dumps({f"{name}:{line}": own[__file__, line, name][1] for _, line, name in own}))
else:
    work()
