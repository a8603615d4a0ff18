#!/bin/bash
# Usage: setup.sh GROUP...
# Installs what is missing of tools/packages/GROUP-*.txt on Debian or Ubuntu. The servers among
# those packages are for tests, so none is started or left enabled.
set -euo pipefail
shopt -s nullglob

lists=$(dirname "$0")/packages
policy=/usr/sbin/policy-rc.d
units=/etc/systemd/system/multi-user.target.wants

fail() {
	echo "setup: $*" >&2
	exit 1
}

wanted() {
	local group renames=
	if grep -qE '^ID(_LIKE)?=.*ubuntu' /etc/os-release; then
		renames='s/^(bpftool|linux-perf)$/linux-tools-generic/'
	fi
	for group; do
		cat /dev/null "$lists/$group"-*.txt
	done | sed -E -e '/^(#|$)/d' -e "$renames" | sort -u
}

installed() {
	dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' |
		sed -nE 's/^installed //p' | tr ',' '\n' | awk 'NF { print $1 }' | sort -u
}

enabled_units() {
	local unit
	for unit in "$units"/*; do
		basename "$unit"
	done | sort
}

# A test's package that this release lacks costs that test, not the whole set-up.
available() {
	local package
	for package; do
		if LC_ALL=C apt-cache policy "$package" | grep 'Candidate: [^(]' >/dev/null; then
			echo "$package"
		elif wanted build | grep -xF "$package" >/dev/null; then
			fail "this release has no $package; spent needs Debian 12, Ubuntu 24.04 or later"
		else
			echo "setup: this release has no $package, which some tests need" >&2
		fi
	done
}

restore_services() {
	rm -f "$policy"
	if [[ -e $policy.before-spent ]]; then
		mv "$policy.before-spent" "$policy"
	fi
	comm -13 <(echo "$units_before") <(enabled_units) | xargs -r -I{} rm "$units/{}"
}

command -v apt-get >/dev/null || fail "needs apt-get; elsewhere install the equivalents of $lists/"
mapfile -t missing < <(comm -23 <(wanted "$@") <(installed))
if ((${#missing[@]} == 0)); then
	echo "setup: all packages are installed"
	exit 0
fi
((EUID == 0)) || fail "needs root to install ${missing[*]}; run it with sudo"

export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
apt-get update -q
packages=$(available "${missing[@]}")

units_before=$(enabled_units)
if [[ -e $policy ]]; then
	mv -n "$policy" "$policy.before-spent"
fi
trap restore_services EXIT
printf '#!/bin/sh\nexit 101\n' >"$policy"
chmod 755 "$policy"
xargs -r apt-get install -qy --no-install-recommends -o DPkg::Lock::Timeout=300 <<<"$packages"
