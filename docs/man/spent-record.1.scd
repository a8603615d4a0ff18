spent-record(1)

# NAME

spent-record - trace a process or a command into a recording

# SYNOPSIS

@USAGE@

# DESCRIPTION

Traces as *spent-stat*(1) does, and keeps every event for *spent-report*(1) and *spent-export*(1).
With *--slower-than* it keeps the tables of all calls, but the events of slow ones only.

# OPTIONS

@OPTIONS@
# EXAMPLES

@EXAMPLES@
# EXIT STATUS

That of the command after *--*, if there is one, or else 0. It is 2 if spent itself fails.

# SEE ALSO

*spent*(1), and in its manual _recording.md_, _slow-request.md_.
