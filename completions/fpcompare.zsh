#compdef fpcompare
# Commands, options, cases and parameters come from the program itself.

local program=${~words[1]} command=$words[2] previous=$words[CURRENT-1] word
local -x COLUMNS=1000
local -a entries

if (( CURRENT == 2 )) || [[ $command == help ]]; then
  entries=(${(f)"$($program --help | sed -nE '/^Commands/,/^$/s/^  ([a-z]+) +/\1:/p')"})
  _describe command entries
  compadd -- --help --version
  return
fi

if [[ $command == nvcc ]]; then
  _files # its options are nvcc's
  return
fi

if [[ $PREFIX == --*=* ]]; then
  previous=${PREFIX%%=*}
  compset -P 1 '*='
elif [[ $previous != -* ||
        -z $($program $command --help 2>/dev/null | grep -E -- "^ +(-., )?$previous(, [^ ]+)? [^ ]") ]]; then
  previous=operand # the word before is no option that takes a value
fi

case $previous in
  --color) compadd auto always never ;;
  --reference) compadd mpfr dd gpu none ;;
  --device) compadd auto gpu emulated ;;
  --side) compadd device cpu reference ;;
  --decimal) compadd point comma ;;
  --raw) compadd {,fortran:}{f64,f32,f16,bf16,i64,i32,i16,i8,u64,u32,u16,u8,c128,c64} ;;
  --type) compadd f64 f32 f16 bf16 ;;
  --ftz) compadd f32 ;;
  --set)
    for word in ${${${(Q)words[3,-1]}:#-*}:#*.cu}; do
      compadd -S '' -- ${(f)"$($program list $word 2>/dev/null | sed -nE 's/^  ([^ =]+=).*/\1/p')"}
    done
    ;;
  -I | --include) _directories ;;
  -o | --output | --junit | --html | --ref) _files ;;
  operand)
    if [[ $PREFIX == -* ]]; then
      entries=(${(f)"$($program $command --help 2>/dev/null |
        sed -nE 's/^  (-., |    )(--[a-z-]+)[^ ]*( [^ ]+)? */\2:/p')"})
      _describe option entries
    elif [[ $command == (run|explain|list) ]]; then
      entries=(${(f)"$($program list 2>/dev/null | sed -nE 's/^([a-z][a-z0-9-]*)(  .*)?$/\1/p')"})
      _alternative 'cases:built-in case:compadd -a entries' 'files:file:_files -g "*.(lua|cu|h5)"'
    else
      _files
    fi
    ;;
esac
