/* Preloaded into a collector: each sync takes 5 ms more, and writes fail while the file $FULL_DISK_FLAG exists. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones. */
int fdatasync(int fd)
{
    usleep(5000);
    return (int)syscall(SYS_fdatasync, fd);
}

ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t offset)
{
    const char *flag = getenv("FULL_DISK_FLAG");
    if (flag && access(flag, F_OK) == 0) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_pwrite64, fd, bytes, count, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
