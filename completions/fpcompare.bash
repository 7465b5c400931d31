# Completion for fpcompare. Commands, options, cases and parameters come from the program itself.

# Prints what may follow, one word a line. Where it prints nothing, bash offers file names.
_fpcompare_words() {
  local program=$1 command=$2 previous=$3 current=$4 word
  case $previous in
    --color) printf '%s\n' auto always never ;;
    --reference) printf '%s\n' mpfr dd gpu none ;;
    --device) printf '%s\n' auto gpu emulated ;;
    --side) printf '%s\n' device cpu reference ;;
    --decimal) printf '%s\n' point comma ;;
    --raw) printf '%s\n' f64 f32 f16 bf16 i64 i32 i16 i8 u64 u32 u16 u8 c128 c64 ;;
    --type) printf '%s\n' f64 f32 f16 bf16 ;;
    --ftz=) echo f32 ;;
    --set)
      for word in "${COMP_WORDS[@]:2}"; do
        [[ $word == [!-]* && $word != *.cu ]] && "$program" list "$word" | sed -nE 's/^  ([^ =]+=).*/\1/p'
      done
      ;;
    *)
      if [[ -z $command || $command == help ]]; then
        "$program" --help | sed -nE '/^Commands/,/^$/s/^  ([a-z]+) .*/\1/p'
        printf '%s\n' --help --version
      elif [[ $command == nvcc ]]; then
        return # its options are nvcc's
      elif [[ $previous == *= ]] || "$program" "$command" --help | grep -qE -- "^ +(-., )?$previous(, [^ ]+)? [^ ]"; then
        return # the value of some other option
      elif [[ $current == -* ]]; then
        "$program" "$command" --help | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p'
      elif [[ $command =~ ^(run|explain|list)$ ]]; then
        "$program" list | sed -nE 's/^([a-z][a-z0-9-]*)(  .*)?$/\1/p'
        compgen -f -X '!*.lua' -o plusdirs -- "$current"
        compgen -f -X '!*.cu' -- "$current"
        [[ $command != list ]] && compgen -f -X '!*.h5' -- "$current"
      fi
      ;;
  esac
}

_fpcompare() {
  local command='' previous=$3 word
  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}
  # bash breaks --color=auto into three words.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}=
  [[ ${COMP_WORDS[COMP_CWORD]} == = ]] && previous+='='
  [[ $previous == --*= && $previous != --ftz= ]] && previous=${previous%=}
  [[ $previous == -* || $previous == *= ]] || previous=operand
  COMPREPLY=()
  while IFS= read -r word; do
    [[ $word == "$2"* ]] && COMPREPLY+=("$word")
  done < <(_fpcompare_words "${1/#\~/$HOME}" "$command" "$previous" "$2" 2>/dev/null)
  if [[ ${COMPREPLY[0]-} == *= ]]; then
    compopt -o nospace +o filenames 2>/dev/null
  fi
  return 0
}

complete -o default -o filenames -F _fpcompare fpcompare
