# shellcheck shell=bash
# Bash completion for weft. It asks the program for commands, options, keys and their choices.

_weft_words() {
    local weft=${COMP_WORDS[0]} at=$COMP_CWORD command=${COMP_WORDS[1]}
    local previous=${COMP_WORDS[at - 1]}
    # Bash cuts "--set key=value" into words at the "=".
    if [[ ${COMP_WORDS[at]} != = && $previous == = ]]; then
        at=$((at - 1))
    fi
    if ((at == 1)) || [[ $command == help ]]; then
        "$weft" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
    elif [[ ${COMP_WORDS[at]} == = && ${COMP_WORDS[at - 2]} == --set ]]; then
        local key=${COMP_WORDS[at - 1]}
        "$weft" keys "$key" | awk -v key="$key" '$1 == key' |
            sed -nE 's/true or false/one of true, false/; s/, (or )?/ /g; s/.*one of (.*)\)$/\1/p'
    elif [[ $previous == --set ]]; then
        "$weft" keys --names | sed 's/$/=/'
    elif [[ $command == init && $previous == --from ]]; then
        "$weft" init --list
    elif [[ ${COMP_WORDS[at]} == -* ]]; then
        "$weft" "$command" --help | sed -nE 's/^  (-., )?(--[a-z-]+)(=[^ ]+)?  .*/\2/p'
    fi
}

_weft() {
    local current=${COMP_WORDS[COMP_CWORD]}
    mapfile -t COMPREPLY < <(compgen -W "$(_weft_words 2>/dev/null)" -- "${current#=}")
    if [[ ${COMPREPLY[0]:-} == *= ]]; then
        compopt -o nospace 2>/dev/null || true
    fi
}

complete -o default -F _weft weft
