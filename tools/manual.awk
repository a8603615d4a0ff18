# Usage: spent COMMAND --help | awk -f manual.awk - PAGE.scd
# Replaces the lines @USAGE@, @OPTIONS@ and @EXAMPLES@ of a manual page with those parts of the help.
function plain(text) {
	gsub(/[\\*_]/, "\\\\&", text)
	return text
}

NR == FNR && /^[A-Z].*:$/ {
	section = $0
	next
}

NR == FNR {
	if (!sub(/^  +/, ""))
		next
	if (section == "Usage:") {
		parts["@USAGE@"] = plain($0)
	} else if (section == "Examples:") {
		parts["@EXAMPLES@"] = parts["@EXAMPLES@"] "```\n" $0 "\n```\n"
	} else {
		split($0, columns, /  +/)
		parts["@OPTIONS@"] = parts["@OPTIONS@"] "*" plain(columns[1]) "*\n\t" \
			plain(columns[2]) "\n\n"
	}
	next
}

{
	print ($0 in parts) ? parts[$0] : $0
}
