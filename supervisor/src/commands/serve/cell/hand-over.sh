#!/bin/bash
# Hands standard input to the session's interpreter, which it starts if need be, and prints what came of it.
#
# The interpreter reads a number from the FIFO `go`, runs the file `code`, deletes it, and writes the number and a status
# to the FIFO `done`. It is the only writer of that, so its death is an end of file there.
program=$1 seconds=$2 source=$3
folder=/tmp/.cordon-$program

is_alive() { [[ -f $folder/pid ]] && read -r pid <"$folder/pid" && kill -0 "$pid" 2>/dev/null; }

# Returns 0 with $status set, 1 if the interpreter died, and over 128 if the time ran out.
await() {
    while :; do
        read -r -t "$1" -u 4 number status || return
        [[ $number == "$2" || $2 == any ]] && return
    done
}

# Copies standard input. Starting `cat` takes a millisecond, so the shell copies a short text itself.
copy() {
    if LC_ALL=C IFS= read -r -d '' -n 16384 text; then
        printf %s "$text"
        (LC_ALL=C && ((${#text} < 16384))) && printf '\0'
        cat
    else
        printf %s "$text"
    fi
}

interrupt() {
    kill -INT -- "-$pid"
    await 3 "$1" && return
    kill -KILL -- "-$pid"
    rm -f "$folder/pid"
    return 1
} 2>/dev/null

if [[ $seconds == 0.000 ]]; then
    is_alive && kill -KILL -- "-$pid"
    exec rm -rf "$folder"
fi

# The last call was cut short, and its code still runs.
if [[ -e $folder/code ]] && is_alive; then
    exec 3<>"$folder/done"
    exec 4<"$folder/done" 3>&-
    while read -r -t 0 -u 4 && read -r -u 4 _; do :; done
    [[ -e $folder/code ]] && interrupt any
    : >"$folder/output"
fi

if ! is_alive; then
    type -P "$program" >/dev/null || { echo "cordon: the sandbox has no $program on its PATH" && exit 127; }
    [[ -d $folder ]] && echo "cordon: this is a new interpreter; the last one's variables are gone"
    rm -rf "$folder" && mkdir "$folder" && mkfifo "$folder/go" "$folder/done" || exit 125
    printf %s "$source" >"$folder/loop"
    exec 3<>"$folder/done" 5<>"$folder/go"
    # Job control gives it a process group of its own, and leaves its interrupts on.
    set -m
    if [[ $program == python3 ]]; then set -- -u; else set -- --no-save --no-restore; fi
    "$program" "$@" "$folder/loop" "$folder" </dev/null >>"$folder/output" 2>&1 4<&- &
    pid=$!
    disown
    set +m
    echo "$pid" >"$folder/pid"
else
    exec 3<>"$folder/done" 5<>"$folder/go"
fi
exec 4<"$folder/done" 3>&-

copy >"$folder/code"
echo $$ >&5
await "$seconds" $$
case $? in
0) note= ;;
1)
    status=1 note="the interpreter has ended, and its variables are gone"
    rm -f "$folder/pid"
    ;;
*)
    note="the code was interrupted at its time limit of ${seconds%.000} s"
    interrupt $$ || note+=", and the interpreter had to be ended; its variables are gone"
    status=124
    ;;
esac
[[ -s $folder/output ]] && copy <"$folder/output" && : >"$folder/output"
[[ $note ]] && echo "cordon: $note"
exit "$status"
