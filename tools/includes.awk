# Checks that the includes of user/ run one way: a layer may use only those listed before it.
BEGIN {
	split("model binary process plan kernel capture store analysis export api cli", layers)
	for (i in layers)
		rank[layers[i]] = i + 0
}

function offline(layer) {
	return layer ~ /^(store|analysis|export)$/
}

function refuse(reason) {
	printf "%s:%d: %s\n", FILENAME, FNR, reason
	failed = 1
}

FNR == 1 {
	split(FILENAME, path, "/")
	from = path[2]
	if (!(from in rank))
		refuse(from "/ is not a layer that tools/includes.awk knows")
}

/^#[ \t]*include/ {
	split($0, quoted, /["<>]/)
	header = quoted[2]
	to = header
	sub(/\/.*/, "", to)
	if (to == "..")
		refuse("name " header " from user/")
	else if (to in rank && rank[to] > rank[from])
		refuse(from "/ may not include " header ", which is above it")
	else if (to in rank && offline(from) && !offline(to) && to != "model")
		refuse(from "/ may not include " header ": it works without the target or the kernel")
	else if (to == "bpf" && from != "kernel")
		refuse("only kernel/ uses libbpf")
	else if (to == "Zydis" && path[3] != "x86_64")
		refuse("only binary/x86_64/ decodes instructions")
}

END {
	exit failed
}
