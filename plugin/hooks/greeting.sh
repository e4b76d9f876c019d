# The plugin brings the hooks and the skills. The Python package does the work, and is installed apart.
told=$CLAUDE_PLUGIN_DATA/told

if command -v stoprule >/dev/null; then
    # Any command that opens the store writes the shell guard, without which each event would start Python.
    guard=${STOPRULE_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/stoprule}/guard.sh
    [ -r "$guard" ] || stoprule status >/dev/null 2>&1
    [ ! -e "$told" ] || rm "$told"
elif [ ! -e "$told" ]; then
    mkdir -p "$CLAUDE_PLUGIN_DATA" && : >"$told"
    echo '{"systemMessage": "[stoprule] The plugin does nothing until the `stoprule` command is on PATH. To get it, run `pipx install .` in a checkout of stoprule, then start a new session."}'
fi
