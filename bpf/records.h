/* What the BPF programs and user space agree on: cookies, ring records and map values. */
#pragma once

#include <linux/types.h>

#define MAX_RINGS 16
#define MAX_SITES (1U << 24)
#define MUTABLE_SITES (1U << 18) /* the first so many can have their window muted */
#define LOSS_SLOTS 4096
#define STACK_WORDS 16
#define MAX_FETCHES 12
#define MAX_FETCH_LISTS 4096
#define MAX_HOPS 4
#define TEXT_BYTES 1024
#define TASK_NAME_BYTES 16

/* Says which site fired, and what to read there beyond the registers that every record has. */
union cookie {
	__u64 value;
	struct {
		__u64 site : 24;
		__u64 generation : 16;
		__u64 fetch_list : 12;
		__u64 window_at : 10; /* in words from the stack pointer */
		__u64 window : 1;
		__u64 hold : 1; /* stop the thread, if we launched its process */
	};
};

enum record_kind {
	RECORD_HIT,
	RECORD_WINDOW, /* struct window_record */
	RECORD_FETCH,  /* struct fetch_record, with `text` only if its list has a string */
	RECORD_FORK,   /* `site` is the new process */
	RECORD_EXEC,
	RECORD_EXIT,	 /* of a thread; struct name_record */
	RECORD_RENAME,	 /* struct name_record */
	RECORD_SCHEDULE, /* struct schedule_record; `site` is an enum schedule */
};

enum schedule {
	SCHEDULE_RUNS,
	SCHEDULE_PREEMPTED,
	SCHEDULE_BLOCKS,
	SCHEDULE_WOKEN,
	SCHEDULE_CHARGED, /* it is at a probe, and its totals have changed */
};

struct record {
	__u64 time;
	__u64 sp, bp;
	__u32 tid, pid;
	__u32 site;
	__u32 losses; /* the thread's slot in `losses`: a change shows a gap before this record */
	__u16 generation;
	__u16 flags; /* the processor's */
	__u8 kind;
	__u8 on_signal_stack;
	__u8 words; /* how many of `stack` could be read */
	__u8 wake;
};

/* The stack from a call's return address up, which shows its callers. */
struct window_record {
	struct record record;
	__u64 stack[STACK_WORDS];
};

/* With the thread's totals. `run_ns` is exact as it leaves a CPU; else they are up to a tick old.
 */
struct schedule_record {
	struct record record;
	__u64 user_ns, system_ns, run_ns;
};

struct name_record {
	struct record record;
	char name[TASK_NAME_BYTES];
};

struct fetch_record {
	struct window_record window;
	__u64 values[MAX_FETCHES]; /* for a string, its offset in `text` << 16 | its length */
	__u32 valid;		   /* a bit for each value */
	__u32 text_used;
	char text[];
};

/* Beside the general registers, which go by their encoding. */
#define FETCH_CONSTANT 16 /* zero, so the first offset is the value */
#define FETCH_SITE 17	  /* the address of the probed instruction */
#define FETCH_THREAD 18	  /* the pointer to thread-local storage */
#define FETCH_NO_INDEX 16
#define FETCH_TERMINATED 0xff

/*
 * One value: base + (index << shift) + offsets[0]; then for each hop, the memory there plus the
 * next offset. The last read is `size` bytes wide, and the others are pointers.
 */
struct fetch {
	__s64 offsets[MAX_HOPS + 1];
	__u16 text_limit; /* if not 0, the value points to a string; below TEXT_BYTES */
	__u8 length_from; /* the value that is the string's length, or FETCH_TERMINATED */
	__u8 base, index, shift;
	__u8 hops;
	__u8 size;
};

struct fetch_list {
	struct fetch fetches[MAX_FETCHES];
	__u32 count;
	__u32 has_text;
};

enum process_flag {
	PROCESS_TRACED = 1 << 0,
	PROCESS_HELD = 1 << 1,	   /* we are its ptracer */
	PROCESS_FOLLOWED = 1 << 2, /* its children inherit its flags */
};
