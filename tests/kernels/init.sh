#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: runs the job that run.sh left, inside the host's read-only root.
/bin/busybox --install -s /bin
for module in /modules/*.ko; do
	insmod "$module"
done

mkdir /host /job
options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$options,ro,cache=loose" host /host
mount -t 9p -o "$options" job /job
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
mount -t devtmpfs devtmpfs /host/dev
mkdir /host/dev/shm /host/dev/pts
mount -t tmpfs tmpfs /host/dev/shm
mount -t devpts devpts /host/dev/pts
ln -s /proc/self/fd /host/dev/fd
# Not over /tmp, where the source tree may be.
mount -t tmpfs tmpfs /host/var/tmp
mount -t tmpfs tmpfs /host/run
mkdir /host/run/job
mount -o move /job /host/run/job
ip link set lo up

export PATH=/usr/sbin:/usr/bin:/bin
# A process in a chroot could not make a user namespace.
exec switch_root /host /bin/bash -c \
	'bash /run/job/script </dev/null 2>&1 | cat; echo 1 >/proc/sys/kernel/printk; echo o >/proc/sysrq-trigger; sleep 60'
