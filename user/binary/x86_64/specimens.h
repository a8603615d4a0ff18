/* Functions of our own that begin with each kind of instruction, for measuring a probe's price. */
#pragma once

void specimen_emulated(void);
void specimen_window(void); /* the same, for a probe that reads the stack */
void specimen_stepped(void);
void specimen_long_nop(void);
void specimen_marker(void); /* the 10-byte nop, which older kernels refuse */
