# stoprule's shell guard. It starts Python only if a marker file or the payload says that the event matters.
# The registered command sources it with the state folder in $d and the arguments HOST GATE VIA EVENT.
# `stoprule doctor --fix` writes it afresh.
python=@PYTHON@
root=@ROOT@

case $STOPRULE_OFF in "" | 0 | [Ff][Aa][Ll][Ss][Ee] | [Nn][Oo]) ;; *) exit 0 ;; esac

launch() {
    if [ -x "$python" ]; then
        "$python" -IS -c 'import sys; sys.path.append(sys.argv.pop(1)); from stoprule.hook.main import main; main()' \
            "$root" --host "$1" --via "$3" --event "$4" && return
    fi
    echo "The hook could not run stoprule from $root with $python." >"$d/launch-fault"
    [ -x "$python" ] || stoprule hook --host "$1" --via "$3" --event "$4"
} 2>/dev/null

# Copies the payload from stdin if it matches $wanted, and fails if not. The shell's own `read` and `case` take a
# hundred times as long over a pasted file. Hosts write one line; a payload laid out over several always passes.
filter() {
    PATH=$PATH:/usr/bin:/bin LC_ALL=C GREP_OPTIONS='' exec grep -aE -C 9999 "^[{]\$$wanted"
}

# Whether this checkout has a run with no owner that this session has not been told of.
unowned() {
    while IFS=' ' read -r told checkout; do
        IFS=,
        for each in ${told#,}; do
            case $payload in *"\"${each:-,,}\""*) continue 2 ;; esac
        done
        case $PWD/$payload in "$checkout"/* | *"\"$checkout"[\"/]*) return ;; esac
    done <"$folder/.unowned"
    return 1
}

case $1 in claude) id=$CLAUDE_CODE_SESSION_ID ;; gemini) id=$GEMINI_SESSION_ID ;; *) id= ;; esac
case $2 in prompt) folder=$d/watch ;; command) folder=$d/mail ;; *) folder=$d/$2 ;; esac

case $4 in [Ss]essionStart) [ -e "$d/watch/.team" ] && set -- "$1" always "$3" "$4" ;; esac

if [ "$2" = always ] || { [ -e "$folder" ] && { [ -e "$folder/${id:-.all}" ] || [ -e "$folder/.all" ]; }; }; then
    launch "$@"
    exit 0
fi

case $2 in
prompt) wanted='|task-notification|agent-message|teammate-message' ;;
command) wanted='|worktree add|"agent_id".*"command".*stoprule|"command".*stoprule.*"agent[_I]' ;;
mention) wanted='|worktree add|"command".*stoprule' ;;
*) wanted= ;;
esac
# Where no variable has the session's id, look in the payload for each id that has a marker.
[ -n "$id" ] || for marker in "$folder"/*; do
    [ -e "$marker" ] && wanted="$wanted|\"${marker##*/}\""
done

if [ "$folder" = "$d/$2" ] && [ -r "$folder/.unowned" ]; then
    payload=$(wanted='|^' && filter)
    unowned || printf '%s\n' "$payload" | filter >/dev/null || exit 0
else
    [ -n "$wanted" ] && payload=$(filter) || exit 0
fi
launch "$@" <<PAYLOAD
$payload
PAYLOAD
