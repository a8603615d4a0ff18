#!/bin/bash
# Usage: clean-root.sh SUITE DIRECTORY [GOAL...]
# Runs `make setup GOAL...` on the last commit in a new Debian root, as a newcomer would: SUITE is
# bookworm or trixie, and the goals are by default demo and then test. Needs root and debootstrap.
# A root that is already in DIRECTORY is used again. Its mounts end with the run.
set -euo pipefail

if (($# < 2)); then
	sed -n '2s/^# //p' "$0" >&2
	exit 2
fi
suite=$1
root=$(realpath -m "$2")
shift 2
(($#)) || set -- demo test

if [[ ! -x $root/usr/bin/make ]]; then
	debootstrap --variant=minbase --include=make "$suite" "$root"
fi
# The host's own certificate authorities may stand between it and the package registries.
authorities=/usr/local/share/ca-certificates
if [[ -d $authorities ]]; then
	cp -rL --parents "$authorities" "$root"
fi
rm -rf "$root/spent"
mkdir "$root/spent"
git -C "$(dirname "$0")/.." archive HEAD | tar -x -C "$root/spent"

# Not chroot, under which the kernel refuses the user namespaces that some tests make.
# shellcheck disable=SC2016
unshare --mount bash -ec '
	root=$1
	shift
	mount --bind "$root" "$root"
	for directory in proc sys dev; do
		mount --rbind "/$directory" "$root/$directory"
	done
	cd "$root"
	pivot_root . .
	hash -r
	umount --lazy .
	cd /
	for goal; do
		make -C /spent -j"$(nproc)" WERROR=-Werror setup "$goal"
	done' - "$root" "$@"
