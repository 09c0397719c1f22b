#!/bin/bash
# The file tools, as they run in the sandbox. The adapter appends one call.

fail() { echo "$1" && exit 1; }

need_file() { [[ -f $1 ]] || fail "There is no such file: $1"; }

read_file() {
  need_file "$1"
  local LC_ALL=C start
  : <"$1" || exit
  IFS= read -r -d '' -n 4096 start <"$1" && ((${#start} < 4096)) && fail "This is a binary file: $1"
  exec awk -v first="$2" -v count="$3" '
    NR >= first + count { print "[more follows from line " NR "]"; exit }
    NR >= first { print NR "\t" $0 }' <"$1"
}

write_file() {
  [[ $1 != ?*/* || -d ${1%/*} ]] || mkdir -p "${1%/*}" || exit
  printf %s "$2" >"$1" && echo "Wrote $1"
}

# After the file come each edit's old text, its new text, and TRUE to replace all.
edit_file() {
  local LC_ALL=C file=$1 text old new without count number=0 lf=$'\n' crlf=$'\r\n'
  need_file "$file"
  : <"$file" || exit
  IFS= read -r -d '' text <"$file" && fail "This is a binary file: $file"
  shift
  while (($# >= 3)); do
    old=$1 new=$2 number=$((number + 1))
    [[ $old ]] || fail "Edit $number has an empty old_string. Nothing was changed."
    if [[ $text == *"$crlf"* && $old$new != *"$crlf"* && ($old != *"$lf"* || $text != *"$old"*) ]]; then
      old=${old//"$lf"/"$crlf"} new=${new//"$lf"/"$crlf"}
    fi
    without=${text//"$old"/}
    count=$(((${#text} - ${#without}) / ${#old}))
    [[ $count == 1 || ($count != 0 && $3 == TRUE) ]] ||
      fail "The old_string of edit $number occurs $count times. Nothing was changed."
    text=${text//"$old"/"$new"}
    shift 3
  done
  printf %s "$text" >"$file" && echo "Edited $file"
}

list_folder() { ls -Ap "$1"; }

find_files() {
  shopt -s globstar
  compgen -G "${1%/}/$2" || echo "No file matches."
}

search_files() {
  [[ -e $1 ]] || fail "There is no such file or folder: $1"
  grep -rIHPs --devices=skip --exclude-dir={.git,node_modules} "${@:3}" "$1" |
    if [[ $3 == -c ]]; then grep -v ':0$'; else cat; fi |
    sed -n "1,$2p; $(($2 + 1)){s/.*/[there are more matches]/p; q}" | grep '' || echo "No match."
}
