/* Which of this system's packages has the debug information for a file. */
#pragma once

/* NULL unless `fd` is the file at `path` here, and dpkg installed it. The caller frees it. */
char *debug_package_of(const char *path, int fd);
