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

# Builtins only: `cat` would double the time of an ordinary prompt.
read_payload() {
    payload=
    while IFS= read -r line; do payload=$payload$line; done
    payload=$payload$line
}

# Whether this checkout has a run with no owner that this session has not heard of.
unowned() {
    [ -r "$folder/.unowned" ] || return
    while IFS=' ' read -r told checkout; do
        IFS=,
        for each in ${told#,}; do
            case $payload in *"\"${each:-,,}\""*) continue 2 ;; esac
        done
        case $PWD/$payload in "$checkout"/* | *"\"$checkout"[\"/]*) return ;; esac
    done <"$folder/.unowned"
    return 1
}

marked() {
    [ -z "$id" ] && [ -e "$folder" ] || return
    for marker in "$folder"/*; do
        case $payload in *"\"${marker##*/}\""*) return ;; esac
    done
    return 1
}

case $1 in claude) id=$CLAUDE_CODE_SESSION_ID ;; gemini) id=$GEMINI_SESSION_ID ;; *) id= ;; esac
case $2 in prompt) folder=$d/watch ;; command) folder=$d/mail ;; *) folder=$d/$2 ;; esac

if [ "$2" = always ] || { [ -e "$folder" ] && { [ -e "$folder/${id:-.all}" ] || [ -e "$folder/.all" ]; }; }; then
    launch "$@"
    exit 0
fi

case $2 in open | watch) [ -z "$id" ] || [ -e "$folder/.unowned" ] || exit 0 ;; esac
read_payload
case $2 in
prompt) case $payload in *task-notification* | *agent-message* | *teammate-message*) ;; *) marked ;; esac ;;
command) case $payload in *'worktree add'* | *'"agent_id"'*'"command"'*stoprule* | *'"command"'*stoprule*'"agent'[_I]*) ;; *) marked ;; esac ;;
mention) case $payload in *'worktree add'* | *'"command"'*stoprule*) ;; *) false ;; esac ;;
*) marked || unowned ;;
esac || exit 0
launch "$@" <<PAYLOAD
$payload
PAYLOAD
