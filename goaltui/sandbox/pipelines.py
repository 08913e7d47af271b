"""Makes bash say when a pipeline hides a failure, as `tests | tail` does.

`pipefail` would change what commands do, so a trap reads the statuses before each command and at
the exit instead. It leaves `$?`, `$_` and `PIPESTATUS` alone.
"""

_SCRIPT = (
    "exec 97>&2; __last=; __said=0; __level=;"
    '__stages() { local IFS=" "; local all="${*:1:$#-1}";'
    # A subshell needs its own exit trap. One whose output is captured gets none.
    '  if [ "$__level" != $BASH_SUBSHELL ]; then __level=$BASH_SUBSHELL;'
    "    if [ /dev/stdout -ef /dev/fd/97 ]; then trap : EXIT; fi; fi;"
    # Status 141 only means that `head` had read enough.
    '  if [[ $all != "$__last" && ${all//141/0} = *[1-9]*" 0" ]] && ((++__said <= 5)); then'
    '    echo "[A pipeline hid a failure. Its stages exited with ${all// / | }.]" >&97; fi;'
    "  __last=; if (($# > 2)); then __last=$all; fi; };"
    # The case keeps loops quick: it skips a plain command that follows another.
    "set -T; trap 'case ${#PIPESTATUS[@]}$__last:$BASH_SUBSHELL in 1:$__level) ;;"
    """  *) __stages "${PIPESTATUS[@]}" "$_";; esac 2>&-' DEBUG; """
)


def prelude_for(command: str) -> str:
    """Returns what to put before the command. It has no line feed, so line numbers stay."""
    return _SCRIPT if "|" in command.replace("||", "") else ""
