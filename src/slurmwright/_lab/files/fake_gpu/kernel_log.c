/* A container has no kernel log. In front of journald, this makes a pipe stand in for it. */
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open64(const char *path, int flags, mode_t mode) {
    int is_log = !strcmp(path, "/dev/kmsg") && (flags & O_ACCMODE) == O_RDWR;
    return syscall(SYS_openat, AT_FDCWD, is_log ? "/run/lab/kmsg" : path, flags, mode);
}

int __open64_2(const char *path, int flags) { return open64(path, flags, 0); }
