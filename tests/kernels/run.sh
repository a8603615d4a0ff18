#!/bin/bash
# Usage: run.sh KERNEL_DIRECTORY COMMAND...
# Runs COMMAND as root in the current directory, on an emulated machine with that kernel, no
# network, and this machine's files read-only. Exits with COMMAND's status.
set -euo pipefail

kernel=$1
shift
job=$(mktemp -d)
trap 'rm -rf "$job"' EXIT

cat >"$job/script" <<END
export PATH=/usr/sbin:/usr/bin HOME=/var/tmp TMPDIR=/var/tmp LANG=C.UTF-8 CI=${CI:-}
export SPENT_TEST_TIMEOUT=300
echo "Linux \$(uname -r)"
cd ${PWD@Q} && ${*@Q}
echo \$? >/run/job/status
END

# One processor: while the kernel patches a tracepoint on one, QEMU 7.2 can keep another's
# translation of the passing int3, and whatever runs there then traps for ever.
timeout --foreground 15m qemu-system-x86_64 -accel tcg -cpu max,-la57 -smp 1 -m 2G \
	-nodefaults -nic none -display none -serial stdio -no-reboot \
	-kernel "$kernel/vmlinuz" -initrd "$kernel/initramfs" \
	-append 'console=ttyS0 quiet loglevel=3 panic=-1 oops=panic softlockup_panic=1 mitigations=off' \
	-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
	-virtfs "local,path=$job,mount_tag=job,security_model=none" </dev/null |
	sed -uE -e 's/\r$//' -e '/ (sysrq: Power Off|reboot: Power down)$/d'

if [[ ! -s $job/status ]]; then
	echo "the guest stopped before its job ended" >&2
	exit 1
fi
exit "$(<"$job/status")"
