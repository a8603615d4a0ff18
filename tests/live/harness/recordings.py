"""Makes recordings of calls with known times, with no tracing. Follows docs/recording.md alone."""

import struct
import zlib
from pathlib import Path

US, MS, SECOND = 10**3, 10**6, 10**9
START = 1685536020 * SECOND  # 2023-05-31T12:27:00Z
ENTER, RETURN, DEFINE_THREAD = 0, 2, 255


def _number(value):
    value %= 2**64
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def _fields(*values):
    out = b""
    for value in values:
        value = value.encode() if isinstance(value, str) else value
        if isinstance(value, bytes):
            out += _number(len(value) + 1) + value + b"\0"
        else:
            out += _number(value or 0)
    return out


def _record(kind, *values):
    fields = _fields(*values)
    return _fields(kind, len(fields)) + fields


def _frame(data):
    """A zstd frame of uncompressed blocks."""
    out = b"\x28\xb5\x2f\xfd\x00\x38" if data else b""
    for at in range(0, len(data), 2**16):
        block = data[at : at + 2**16]
        out += (len(block) << 3 | (at + 2**16 >= len(data))).to_bytes(3, "little") + block
    return out


def _block(events):
    codes, low, high, threads, extra = columns = [bytearray() for _ in range(5)]
    last = {}
    for time, thread, kind, region, frame, value in events:
        last_time, last_frame = last.get(thread, (0, 0))
        last[thread] = time, frame
        step = frame - last_frame
        codes += b"\x00\xc0"
        threads += _number(thread + 1)
        low.append((time - last_time) % 256)
        high += _number((time - last_time) >> 8)
        extra += _fields(step << 1 ^ step >> 63, region + 1, 0, kind | value << 18)
    return _fields(*map(len, columns)) + b"".join(columns)


class Recording:
    def __init__(self, start=START, utc_offset=0, host="host", pid=100):
        self._facts = _record(1, 0, start, 50, utc_offset, 0, host, "made up", 0, 0, 0)
        self._pid, self._events, self._regions, self._threads = pid, [], {}, {}

    def region(self, name, key=None, module="program", build_id=None, address=0):
        """Defines a region if it is new, and returns what call() takes for it."""
        identity = name, key, module, address
        if identity not in self._regions:
            number = self._regions[identity] = len(self._regions)
            fields = name, None, module, None, None, key, build_id, address
            self._facts += _record(2, number, *fields, *[0] * 6)
        return self._regions[identity]

    def thread(self, tid, name="worker", pid=None):
        if tid not in self._threads:
            number = self._threads[tid] = len(self._threads)
            self._facts += _record(3, pid or self._pid, tid, name, "program")
            self._events.append(((0, -1), (0, number, DEFINE_THREAD, -1, 1, number)))
        return self._threads[tid]

    def call(self, region, begin, duration, depth=0, tid=100):
        """With a `duration` of None the call never ends."""
        region = region if isinstance(region, int) else self.region(region)
        thread, frame = self.thread(tid), 10**6 - 16 * depth
        self._events.append(((begin, 1, depth), (begin, thread, ENTER, region, frame, 0)))
        if duration is not None:
            end = begin + duration
            self._events.append(((end, 0, -depth), (end, thread, RETURN, region, frame, 0)))
        return self

    def step_clock(self, time, unix_ns, utc_offset=0):
        self._facts += _record(5, time, unix_ns, 50, utc_offset)

    def write(self, path, length=10 * SECOND, lost=0, final=True):
        events = [event for _, event in sorted(self._events)]
        facts = self._facts + _record(6, length, len(events), lost, 0, 0, final, 0)
        header, body = struct.pack("<QQQ", 0, 0, length), b""
        for section in facts, b"", _block(events):
            stored = _frame(section)
            header += struct.pack("<III", len(stored), len(section), zlib.crc32(stored))
            body += stored
        header += struct.pack("<I", zlib.crc32(header))
        Path(path).write_bytes(b"\x89SPENT\r\n" + struct.pack("<II", 1, 0) + header + body)
        return path
