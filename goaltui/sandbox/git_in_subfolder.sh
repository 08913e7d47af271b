# Stands in for git when the workspace is a subfolder of a repository, whose other files are
# read-only. git would move HEAD and then fail to update those files, so this refuses first.
# goaltui puts the values of $git, $top and $subfolder above this text.

# Succeeds if `git diff` with these arguments shows a change outside the workspace.
differs_outside() {
    "$git" -C "$top" diff --quiet "$@" -- . ":(exclude,literal)$subfolder" 2>/dev/null
    [ $? = 1 ]
}

# Succeeds if the command would change a file outside the workspace.
writes_outside() (
    while :; do
        case $1 in
            -C) cd "$2" 2>/dev/null || return 1; shift 2 ;;
            -c) [ $# -gt 1 ] || return 1; shift 2 ;;
            -*) shift ;;
            *) break ;;
        esac
    done
    action=$1
    case $action in
        switch | checkout | merge | rebase | reset | cherry-pick | revert | stash | pull) shift ;;
        *) return 1 ;;
    esac
    [ "$("$git" rev-parse --show-toplevel 2>/dev/null)" = "$top" ] || return 1
    case "$action $* " in
        *" -- "?* | *" --abort "* | *" --continue "* | *" --help "* | *" -h "*) return 1 ;;
        "pull "*) return 0 ;;
        "stash pop "* | "stash apply "*) differs_outside stash^ stash; return ;;
        "stash  " | "stash push "* | "stash save "* | "stash -"*) differs_outside HEAD; return ;;
        "stash "*) return 1 ;;
        "reset "*--hard* | "reset "*--merge* | "reset "*--keep*) differs_outside HEAD && return ;;
        "reset "*) return 1 ;;
        "merge  " | "rebase  ") set -- '@{upstream}' ;;
    esac
    for name; do
        case $name in -) name='@{-1}' ;; -*) continue ;; esac
        case $action in
            merge) differs_outside "HEAD...$name" ;;
            cherry-pick | revert) differs_outside "$name^" "$name" ;;
            *)
                "$git" rev-parse -q --verify "$name" >/dev/null 2>&1 || name=origin/$name
                differs_outside HEAD "$name"
                ;;
        esac && return
    done
    return 1
)

if writes_outside "$@"; then
    echo "[Sandbox: git did not run, since it could change files outside the workspace, which" \
        "are read-only. Name paths in the workspace after \`--\`, or the user can start goaltui" \
        "in $top or add that folder to the sandbox_writable setting.]" >&2
    exit 128
fi
exec "$git" "$@"
