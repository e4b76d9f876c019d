# Starts stoprule's waiter, which wakes an idle Claude Code session by exiting 2.
# The registered command sources it with the state folder in $d. `stoprule doctor --fix` writes it afresh.
python=@PYTHON@
root=@ROOT@
id=${CLAUDE_CODE_SESSION_ID-}

# Under -p the host would wait for the waiter.
[ "${CLAUDE_CODE_SESSION_ATTENDED-}" = 1 ] && [ -n "$id" ] && [ -x "$python" ] || exit 0
[ -e "$d/watch/$id" ] || [ -e "$d/watch/.all" ] || exit 0

# So might a release before 2.1.358, the first that is known to run it in the background.
case ${AI_AGENT-} in
claude-code_[01]-* | claude-code_2-0-* | claude-code_2-1-[0-9]_* | claude-code_2-1-[0-9][0-9]_*) exit 0 ;;
claude-code_2-1-[0-2][0-9][0-9]_* | claude-code_2-1-3[0-4][0-9]_* | claude-code_2-1-35[0-7]_*) exit 0 ;;
esac

exec "$python" -IS -c 'import os, sys
sys.excepthook = lambda *_: os._exit(0)
sys.path.append(sys.argv.pop(1))
from stoprule.hook.waiter import main
main()' "$root" "$1" "$id"
