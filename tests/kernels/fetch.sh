#!/bin/bash
# Usage: fetch.sh SERIES DIRECTORY
# Unpacks Debian's kernel of a series such as 6.1, without installing it: DIRECTORY/vmlinuz, and in
# DIRECTORY/root/modules/ what a guest needs, numbered in the order of loading.
set -euo pipefail
PATH=$PATH:/usr/sbin

series=$1
directory=$(realpath -m "$2")
modules=(virtio_pci 9pnet_virtio 9p overlay)

current_package() {
	apt-cache depends linux-image-amd64 "linux-image-$series-amd64" 2>/dev/null |
		grep -oE "linux-image-${series//./\\.}\.[^ ]+" | head -n 1
}

if ! package=$(current_package); then
	apt-get update -q
	if ! package=$(current_package); then
		echo "apt has no Linux $series; Debian 12 has 6.1 and 6.12 (set KERNELS)" >&2
		exit 1
	fi
fi
release=${package#linux-image-}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$scratch"
apt-get download -q -o APT::Sandbox::User="$(id -un)" "$package"
dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards './boot/vmlinuz-*' '*/modules.*' \
	'*/drivers/virtio/*' '*/kernel/fs/*' '*/net/9p/*'
[[ -e lib ]] || ln -s usr/lib lib
depmod -b . "$release"

rm -rf "$directory"
mkdir -p "$directory/root/modules"
number=10
modprobe -d . -S "$release" --show-depends -a "${modules[@]}" |
	awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
	xz -dcf "$module" >"$directory/root/modules/$number.ko"
	number=$((number + 1))
done
cp "boot/vmlinuz-$release" "$directory/vmlinuz"
