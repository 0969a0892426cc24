/* A container has the machine's uptime, so Slurm would wait in vain for a node that it told to reboot.
 * In front of slurmd, this counts from the container's last `reboot`.
 */
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

int sysinfo(struct sysinfo *info) {
    struct stat reboot;
    int status = syscall(SYS_sysinfo, info);
    if (stat("/etc/lab/booted-at", &reboot) == 0) info->uptime = time(NULL) - reboot.st_mtime;
    return status;
}
