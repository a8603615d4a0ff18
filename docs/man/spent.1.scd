spent(1)

# NAME

spent - say where a running program's time went

# SYNOPSIS

*spent* _COMMAND_ [_OPTION_...]

*spent* *--help* | *--version*

# DESCRIPTION

spent counts and times the functions and regions of a program with eBPF, with no rebuild and no
restart. Tracing needs privileges, which *spent check* tests; reading its files needs none.

# COMMANDS

*spent-stat*(1)
	Trace a process or a command, and print where its time went.

*spent-record*(1)
	Trace a process or a command into a recording.

*spent-top*(1)
	Watch where a process's time is going.

*spent-report*(1)
	Print the tables of recordings or summaries.

*spent-diff*(1)
	Show what got slower between two runs.

*spent-export*(1)
	Write recordings as a page, or for other tools.

*spent-list*(1)
	Show what can be traced, and at what price.

*spent-presets*(1)
	List and explain the built-in sets of regions.

*spent-check*(1)
	Show what this kernel and user allow.

# EXAMPLES

```
sudo spent stat -p 812 -d 10s
sudo spent record -o run.rec -r 'parse_*' -- ./program input
spent report run.rec --tree
```

# ENVIRONMENT

*NO_COLOR*
	Turns colour off.

*DEBUGINFOD_URLS*
	Where *--debuginfod* looks for symbols.

# SEE ALSO

The manual is in _share/doc/spent_ under the installation's prefix, such as _/usr_ or _/usr/local_.
