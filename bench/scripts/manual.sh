#!/bin/sh
# Rewrites the lists of commands and options in the manual and the man page from wgbench's own help,
# and from the Makefile's variables: manual.sh WGBENCH DOCS
set -eu
wgbench=$1 docs_directory=$2
variables=$(sed -n 's/^OPTION_VARIABLES = //p' "$(dirname "$0")/../cli/variables.mk")

# Prints one tab-separated line for each command and option: KIND, NAME, ARGUMENTS and DESCRIPTION.
# An option's line also has the commands that accept it, and its make variable.
list_entries() {
    "$wgbench" --help | sed -n 's/^  \([a-z]*\( [a-z]*\)\{0,1\}\)  .*/\1/p' | while read -r command subcommand; do
        "$wgbench" "$command" ${subcommand:+"$subcommand"} --help
    done | awk -v OFS='\t' -v variables="engine:ENGINES $variables" '
    BEGIN { field_count = split(variables, pairs, "[ :]"); for (i = 1; i < field_count; i += 2) variable["--" pairs[i]] = pairs[i + 1] }
    /^usage: / { command = $3 ($4 ~ /^[a-z]/ ? " " $4 : ""); sub(/.*\[OPTION\.\.\.\] ?/, ""); usage = $0; getline; sub(/\.$/, ""); print "commands", command, usage, $0 }
    /^  --/ && $1 != "--help" {
        split(substr($0, 3), parts, /   */); name = $1
        if (!(name in description)) { option_count++; option_names[option_count] = name }
        value[name] = substr(parts[1], length(name) + 2); description[name] = parts[2]
        commands[name] = commands[name] (commands[name] ? ", " : "") command
    }
    END { for (i = 1; i <= option_count; i++) { name = option_names[i]; print "options", name, value[name], description[name], commands[name], variable[name] } }'
}

# update_lists FILE: replaces the text between each pair of "begin KIND" and "end KIND" lines.
update_lists() {
    list_entries | awk -F '\t' '
    function format_roff(text) {
        gsub(/-/, "\\-", text)
        while (sub(/`/, "\\fB", text) && sub(/`/, "\\fP", text)) continue
        return text
    }
    NR == FNR {
        synopsis = $2 ($3 ? " " $3 : ""); cell = synopsis; gsub(/\|/, "\\|", cell)
        variable_cell = ""
        if ($1 == "options") variable_cell = ($6 ? "`" $6 "=`" : "") " | "
        markdown_rows[$1] = markdown_rows[$1] "| `" cell "` | " variable_cell $4 " |\n"
        roff_items[$1] = roff_items[$1] ".TP\n.B " format_roff(synopsis) "\n" format_roff($4) "." ($5 ? " For " $5 "." : "") "\n"
        next
    }
    /^(<!--|\.\\") end / { is_in_block = 0 }
    !is_in_block { print }
    /^(<!--|\.\\") begin / {
        split($0, words, " "); kind = words[3]; is_in_block = 1
        heading = kind == "options" ? "| Option | In make | Meaning |\n|---|---|---|" : "| Command | What it does |\n|---|---|"
        printf "%s", /^</ ? "\n" heading "\n" markdown_rows[kind] "\n" : roff_items[kind]
    }' - "$1" >"$1.new"
    mv "$1.new" "$1"
}

update_lists "$docs_directory/commands.md"
update_lists "$docs_directory/wgbench.1"
