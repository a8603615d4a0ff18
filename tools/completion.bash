# shellcheck shell=bash
# Completion for spent. Commands, options, presets and function names come from spent itself.

# Offers those lines of standard input that begin with the current word. They may be names from an
# untrusted binary, so they never reach `compgen -W`, which would expand them, and are quoted.
_spent_offer() {
	local line
	while IFS= read -r line; do
		if [[ $line == "$cur"* ]]; then
			printf -v line %q "$line"
			COMPREPLY+=("$line")
		fi
	done
	__ltrim_colon_completions "$cur"
}

# Sets `target` to the arguments by which `spent list` finds what this command line traces.
_spent_target() {
	local i
	for ((i = 2; i < ${#words[@]}; i++)); do
		((i == cword)) && continue
		case ${words[i]} in
		-p | --pid) target=(-p "${words[i + 1]%%,*}") ;;
		--pid=* | -p[0-9]*) target=(-p "$(grep -oE '[0-9]+' <<<"${words[i]}" | head -n 1)") ;;
		--) target=("${words[i + 1]}") ;;
		-x | --exclude) ((++i)) && continue ;;
		-*) continue ;;
		*)
			[[ ${words[1]} == list ]] || continue
			target=("${words[i]}")
			;;
		esac
		return 0
	done
	return 1
}

_spent_functions() {
	local -a target
	local module=
	_spent_target || return
	[[ $cur =~ ^([^:]+:)([^:]|$) ]] && module=${BASH_REMATCH[1]}
	_spent_offer < <("$spent" list --names "${target[@]}" "$cur*" 2>/dev/null |
		while IFS= read -r name; do printf '%s\n' "$module$name"; done)
}

# Completes the value of the option before the cursor, if that takes one.
_spent_value() {
	case ${words[1]}:$prev in
	stat:-[rx] | record:-[rx] | top:-[rx] | list:-x | *:--under) _spent_functions ;;
	stat:--region | record:--region | top:--region) _spent_functions ;;
	stat:--exclude | record:--exclude | top:--exclude | list:--exclude) _spent_functions ;;
	*:-p | *:--pid) _spent_offer < <(cd /proc && printf '%s\n' [0-9]*) ;;
	*:--preset) _spent_presets ;;
	*:--sort) _spent_offer < <(printf '%s\n' exclusive inclusive calls mean p99 max name) ;;
	*:--level) _spent_offer < <(printf '%s\n' user developer) ;;
	*:--weight) _spent_offer < <(printf '%s\n' time raw calls) ;;
	*:-f | *:--format)
		_spent_offer < <("$spent" export --help | sed -n 's/.*--format=NAME *//p' |
			sed 's/, \| or /\n/g')
		;;
	*:-o | *:--output | *:--json | *:--prometheus | *:--symbols | *:--cgroup) _filedir ;;
	*)
		[[ $prev == -* ]] && "$spent" "${words[1]}" --help 2>/dev/null |
			grep -qE -- "^ +(-., )?$prev(, --[a-z-]+)?="
		return
		;;
	esac
	return 0
}

_spent_presets() {
	_spent_offer < <("$spent" presets | awk '!NF { exit } /^[a-z]/ { print $1 }')
	((${#COMPREPLY[@]})) || _filedir
}

_spent() {
	local cur prev words cword split spent=$1 i
	local -a target
	_init_completion -s -n : || return
	__expand_tilde_by_ref spent

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- && ${words[1]} != list ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	if ((cword == 1)); then
		_spent_offer < <("$spent" --help | awk '/^Commands/, !NF { if (/^ /) print $1 }')
	elif _spent_value || [[ $split == true ]]; then
		return
	elif [[ $cur == -* ]]; then
		_spent_offer < <("$spent" "${words[1]}" --help 2>/dev/null |
			sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')
	elif [[ ${words[1]} == presets ]]; then
		_spent_presets
	elif [[ ${words[1]} == list ]] && _spent_target; then
		_spent_functions
	else
		_filedir
	fi
}

complete -F _spent spent
