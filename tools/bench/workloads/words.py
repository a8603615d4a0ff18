"""Text, JSON, objects and sorting, as in an everyday script. The input: a size, and repeats."""

import collections
import json
import re
import sys
from dataclasses import asdict, dataclass


@dataclass
class Request:
    path: str
    status: int
    size: int


def summarise(count: int) -> list[tuple[str, int]]:
    lines = [
        f"GET /item/{i * 7919 % 503} {200 + i % 3 * 100} {i * 31 % 4096}" for i in range(count)
    ]
    matches = (re.fullmatch(r"GET (\S+) (\d+) (\d+)", line) for line in lines)
    requests = [Request(found[1], int(found[2]), int(found[3])) for found in matches if found]
    sizes: collections.Counter[str] = collections.Counter()
    for fields in json.loads(json.dumps([asdict(request) for request in requests])):
        sizes[fields["path"].upper()] += fields["size"]
    return sorted(sizes.items(), key=lambda item: (-item[1], item[0]))[:5]


size, repeats = map(int, sys.stdin.read().split())
for _ in range(repeats):
    largest = summarise(size)
print(largest)
