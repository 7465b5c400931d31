fpcompare(1)

# NAME

fpcompare - find out how far, and why, GPU results differ from CPU results

# SYNOPSIS

*fpcompare run* [_OPTION_...] [_CASE_... | _PROGRAM_]++
*fpcompare explain* [_OPTION_...] _CASE_... | _PROGRAM_++
*fpcompare record* [_OPTION_...] _PROGRAM_++
*fpcompare exec* [_OPTION_...] _PROGRAM_++
*fpcompare nvcc* [_PATH_TO_NVCC_] _ARGUMENT_...++
*fpcompare diff* [_OPTION_...] _A_ _B_ [_OBJECT_ [_OBJECT_B_]]++
*fpcompare report* [_OPTION_...] _DUMP_...++
*fpcompare hist* [_OPTION_...] _FILE_ [_FILE_B_] [_ARRAY_...]++
*fpcompare ulp* [_OPTION_...] _X_ _Y_++
*fpcompare list* [_OPTION_...] [_CASE_ | _FILE.cu_]++
*fpcompare init* [_OPTION_...] _FILE.cu_++
*fpcompare* *--help* | *--version*

# DESCRIPTION

*fpcompare* runs the kernels of an unmodified CUDA program on three sides, and reports how far the
results are apart, which is nearer the truth, why, and whether it is a bug.

*device*
	The GPU. Where there is none it is emulated, and the report says so.

*cpu*
	The kernel as a CPU loop: threads in index order, no fused multiply-add, no
	flushing, the host's math library. This side is checked for races between threads or streams,
	divergent barriers, reads of unwritten memory, invalid conversions to
	integers, out-of-bounds accesses and launches that a GPU would refuse.

*reference*
	The same loop with every floating-point value in high precision.

A _CASE_ is a recording, the name of a built-in case, or a Lua file; see
*fpcompare-case*(5).
A _PROGRAM_ is either sources to build, _FILE.cu_ [_FILE_...] [*--* _ARGUMENT_...],
or a command, *--* _COMMAND_ [_ARGUMENT_...]. Build that command with *fpcompare nvcc*.
With a GPU, *run*, *explain* and *record* also take any other, in any language; see
*--watch*.

*run*, *explain*, *record*, *exec*, *nvcc*, *init* and *list* _FILE.cu_ need nvcc, except
to replay a recording on the emulated device. The other commands need no CUDA.

# OPTIONS OF EVERY COMMAND

*--json*
	Print JSON instead of a report.

*--threads* _N_
	Use _N_ CPU threads; the default is all cores. Results do not depend on it.

*--color* _WHEN_
	*auto* (the default), *always* or *never*.

*-h*, *--help*
	Print the command's options.

Results go to standard output. Errors go to standard error, and so does progress
if that is a terminal.

# TOLERANCES, JUNIT AND HTML

*run*, *explain*, *report* and *diff* take these. An element passes if it meets
any bound that is given, bounds included. No bound excuses a NaN against a
number, or an infinity against anything but itself. With _GLOB_*=*, a bound
covers only the arrays that the glob names; a glob that names none is an error.

*--ulp* [_GLOB_*=*]_N_
	At most _N_ units in the last place.

*--atol* [_GLOB_*=*]_X_
	An absolute difference of at most _X_.

*--rtol* [_GLOB_*=*]_X_
	A difference of at most _X_ relative to _B_, or to the reference.

*--junit* _FILE_
	Also write the outcome as JUnit XML. A file that holds something else is not
	replaced.

*--html* _FILE_
	Also write the report as one web page that loads nothing from outside. It adds
	histograms, error maps, growth over time, the kernels in order, and the source
	with each line's error and findings. Each plot can be saved as SVG or CSV.
	_FILE_ must be new, empty or an earlier page, and none of the inputs.

For a run, tolerances judge the device and the expected arrays against the
reference, or against the CPU if there is no reference. An expected array that is
within its tolerance passes even if it is beyond rounding. No tolerance excuses a
defect, or an unexplained error of the device.

# RUN AND EXPLAIN

*run* runs each case (by default *lbm ibm reduce*), writes a dump, and prints the
report from that dump. *explain* goes on to change one thing at a time, and names
each cause of a difference. It shows which settings give the same bits, which
source lines lose accuracy, and what tolerance rounding needs. It also finds
a kernel that is wrong at its block size, and looks for the line behind an
expected array that rounding does not explain.

*--nofma*
	Do not fuse multiplies and adds on the device, as nvcc's *--fmad=false*.

*--ftz*[*=f32*]
	Flush subnormal numbers to zero on the device, in every float type. nvcc's own
	*--ftz=true* leaves doubles alone; *--ftz=f32* is exactly that.

*--fast-math*
	Build for the device with nvcc's *--use_fast_math*.

*--tpb* _N_
	Threads a block, from 1 to 1024. The default is 256.

*--set* _NAME_*=*_VALUE_
	Set a parameter of the case. A name that no chosen case reads is an error.

*--steps* _N_
	The same as *--set steps=*_N_.

*--repeat* _N_
	Run the device _N_ times, and show how far the results spread. A program is also
	run up to _N_ times itself, to find the first launch at which two runs part.

*--reference* _KIND_
	*mpfr* (the default); *dd*, double-double, which is quicker; *gpu*,
	double-double on the GPU, for large runs; or *none*, to compare the device with
	the CPU only. *gpu* implies *--budget 10*, and needs twice the device memory, or
	three times with f32. Under *exec* and *--live* it means *dd*.

*--budget* _SECONDS_
	If the whole run would take the CPU longer than this, check a seeded sample of
	the launches and blocks of every kernel. The verdict states the coverage. A GPU
	then computes the reference and the CPU side's values too.

*--precision* _BITS_
	The precision of MPFR, from 64 to 4096. The default is 256.

*--no-cpu*
	Dump the device's result alone, with no checks and no verdict. Implies
	*--reference none*.

*--device* _WHICH_
	*auto* (the default), *gpu*, *gpu:*_N_ or *emulated*. *auto* emulates only
	where there is no GPU; a GPU that is there and fails is an error.

*--arch* _ARCH_
	Build for an architecture such as sm_80. The default is the GPU's own, or
	sm_90 when it is emulated.

*-I*, *--include* _DIR_
	Look for headers in _DIR_ too.

*-D*, *--define* _NAME_[*=*_VALUE_]
	Define a macro.

*--force*
	Launch on the GPU even after a defect that could hang or fault it, and lift the
	limits on the rounds of a loop and on the threads of a launch.

*--strict*
	Count a race as a defect even if it was shown to be harmless.

*-o*, *--output* _FILE_
	Where the dump goes. A folder, or a name that ends in a slash, gets one dump a
	case, with its default name. See *FILES*.

## Programs

A program runs once, on the device, and the other sides repeat what it asked of
the device. Its output goes to standard error and into the dump. The arrays that
its host reads are compared. Where the host reads results and then sends new
numbers, every side starts again from the device's memory, and the report says so.
If the program fails, the exit status is 2, unless a defect was found. *--tpb*,
*--set* and *--steps* do not apply.

*--live*
	Run the program itself once for each side, the device last, and compare what
	these runs read.

*--kernel* _GLOB_
	Study only the kernels whose names match. The others still run on the device,
	and what they write is taken as input. It may be given several times.

*--launches* _FIRST_*:*_LAST_
	Study only these launches, counted from 1. Either bound may be left out.

*--timeout* _SECONDS_
	End the program if it runs for longer.

*--watch*, *--no-watch*
	Watch the program on its own GPU and CUDA runtime, or run it on fpcompare's. With
	a GPU, a command is watched unless *fpcompare nvcc* built it. It may then be in any
	language. A kernel with no PTX is opaque: it is listed, and what it writes is taken
	as input. If all are opaque, the exit status is 2. With *--repeat* it is then 0 if
	the runs agree, and 1 if they part.

Under *mpirun* or *srun* each rank's files have its number in their names, as in
solver.rank3.h5.

# RECORD

Runs a program once and writes a recording, which *run* and *explain* take as a
case on any machine. It holds the program's uploads, kernels and source text, and
no host code. It takes the options of *exec* except *--side*, and also *--kernel*,
*--launches*, *--watch* and *--no-watch*.

*-o*, *--output* _FILE_
	Where the recording goes. The default is fpcompare-out/_PROGRAM_.recording.h5.
	It replaces only an earlier recording or an empty file.

# EXEC

Runs a whole program with its own standard streams, files and exit status, and
prints no report. *--nofma*, *--ftz*, *--fast-math*, *--precision*, *--reference*,
*--device*, *--arch*, *--include*, *--define* and *--force* are as for *run*. They
add to the flags that the program was built with.

*--side* _SIDE_
	Whose arithmetic the kernels get: *device* (the default), *cpu* or *reference*.

*--timeout* _SECONDS_
	End the program if it runs for longer.

A signal that asks fpcompare to stop goes to the program, and no process of the
program outlives fpcompare. A CUDA call that fpcompare lacks, a closed library
such as cuBLAS, or a statically linked runtime ends the program with a message.

# NVCC

Runs nvcc with the arguments, and exits as it does. Each object also keeps its
preprocessed device code and the text of its sources, and gets line information.
Programs are linked with the shared CUDA runtime, and still run on a GPU by
themselves. The first argument may be the path of the nvcc to use; the word
*nvcc* can then be left out, so fpcompare serves as CMake's launcher.

	make NVCC="fpcompare nvcc"++
cmake -B b -DCMAKE_CUDA_COMPILER_LAUNCHER=fpcompare -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared

Every argument is nvcc's, but for *--help* alone.

# DIFF

*diff* compares two files of arrays, two dumps, two logs or tables, or two
folders of these. It reads HDF5 (MATLAB v7.3 and JLD2 too), NetCDF, npy, npz,
safetensors, VTK, XDMF, Zarr, AMReX plotfiles and gzipped text, and the two sides
may be of unlike formats. _OBJECT_ limits it to one group or array, which is
_OBJECT_B_ in _B_. Chunking, compression and byte order are no difference, and
packed NetCDF is unpacked. Members of a compound are arrays named like
/x.gas.rho, and attributes are named like /x@units.

Of two recordings, *diff* names the first launch whose results differ, and says
whether its inputs were equal. That is by hashes, so no tolerance applies.

Under *mpirun* the ranks share files and slabs, and print one report.

*--ref* _FILE_
	Also say which of _A_ and _B_ is nearer _FILE_. It does not change the verdict.

*--only* _GLOB_
	Compare only these arrays, members, columns or fields of a log.

*--slice* [_GLOB_*=*]_RANGES_
	Compare a part of each array, written as in NumPy: *1:-1,1:-1*.

*--transpose*
	Reverse the axes of _B_, as between Fortran and C.

*--key* _NAME_
	Match rows by this array, member or column, such as a particle's id.

*--join* _AXIS_
	Take each folder's files for the pieces of one, along the axis with this number
	or name. The other side may be a single file.

*--raw* _TYPE_
	Read plain binary of *f32*, *f64*, *i32* and so on, or of *f64be* if it is
	big-endian. *fortran:f64* reads unformatted records.

*--no-mpi*
	Work alone, even under *mpirun*.

*--exclude* _GLOB_
	Leave out these objects, members, columns or files. A glob with a leading slash
	starts at the root, and any other at any depth.

*--ignore-attribute* _GLOB_
	Leave out these attributes.

*--follow-symlinks*
	Compare only the data behind soft and external links, not the links themselves.

*--ignore* _REGEX_
	Skip the lines of a text that match, such as timings.

*--decimal* _MARK_
	*point* or *comma*, for text that leaves open what 1,234 means.

*--log*
	Read text line by line, never as a delimited table.

*-r*, *--report*
	List the elements that fail.

*-n*, *--count* _N_
	List up to _N_ for each array. The default is 20.

*-v*, *--verbose*[*=*_N_]
	As *-r*, and show every array and finding. h5diff's levels all mean the same.

*-q*, *--quiet*
	Print nothing but an error.

## Options from h5diff

*-d*, *--delta* _X_
	The same as *--atol*.

*-p*, *--relative* _X_
	The same as *--rtol*.

*--use-system-epsilon*
	Floats pass within their type's epsilon, absolute.

*--exclude-path* _PATH_
	Leave out one object, named from the root or from _OBJECT_.

*--exclude-attribute* _PATH_
	Leave out the attributes of one object.

*--no-dangling-links*
	A link that leads nowhere is an error.

*-c*, *-N* and *--enable-error-stack* are accepted and change nothing.

A check that passed under h5diff may fail here, as two datasets of unlike shapes
do. The page _coming-from-h5diff.md_ of the manual lists where the answers differ.

# ULP

*ulp* rounds _X_ and _Y_ to a floating-point type, and shows their distance in
ULPs, the digits they have in common, their bits and their exact values. It exits
0 if they are equal in that type, and otherwise 1.

*--type* _TYPE_
	*f64* (the default), *f32*, *f16* or *bf16*.

# REPORT

*report* prints the report of each dump again, and exits as its run would. A
folder stands for the dumps in it, and those of one program's MPI ranks are merged.

# HIST

*hist* draws full-width ULP histograms of a dump, or of _FILE_ against _FILE_B_.
Each _ARRAY_ is a name or a glob; without one, every array of a dump is drawn, and
the twelve worst of two files.

*--map*
	Draw where in the array the error sits. The two longest axes are drawn, and
	each character shows the largest error that it covers. Each further axis gets a
	strip with the largest error at each of its indices.

*--growth*
	Draw the error over the time steps of a dump.

# LIST

*list* shows the built-in cases, or one case, with the parameters that *--set* can
change. For a .cu or .ptx file it shows the kernels, and says which cannot run on
all three sides. It takes *-I*, *-D* and *--arch* as *run* does.

# INIT

*init* writes _FILE_.lua, a commented case that launches each kernel of _FILE.cu_
once. It never replaces a file. It takes *-I*, *-D* and *--arch* as *run* does.

*-o*, *--output* _FILE_
	Write the case to _FILE_, or with *-* to standard output.

# EXIT STATUS

*0*
	Equal, within the tolerance, or different by rounding only.

*1*
	Different, beyond what rounding explains, or a defect was found.

*2*
	An error, usage errors included. What could not be read or compared never
	gives 0.

*exec* exits as the program does, with 128 plus the number of a signal that killed
it, or with *125* on an error of fpcompare's own.

# FILES

fpcompare-out/_CASE_[._SETTINGS_].h5
	The dump of a run, named after the options given: lbm.nofma.tpb256.h5. It
	appears whole or not at all, and replaces only an earlier dump or an empty
	file. If another case of the same name has that dump, this one is numbered:
	lbm.2.h5. *fpcompare-case*(5) describes the format.

~/.cache/fpcompare
	The cache of builds, under *XDG_CACHE_HOME* if that is set. It may be deleted
	at any time.

# ENVIRONMENT

*FPCOMPARE_NVCC*
	The nvcc to use. Otherwise it is sought in *PATH*, then under *CUDA_HOME*,
	*CUDA_PATH* and /usr/local/cuda.

*FPCOMPARE_CUPTI*
	The folders, with colons between them, in which to look for libcupti when a
	program is watched. Otherwise it is sought in the toolkit.

*NVCC_PREPEND_FLAGS*, *NVCC_APPEND_FLAGS*
	More flags for nvcc. Those that choose arithmetic (*-fmad*, *-ftz*, *-prec-div*,
	*-prec-sqrt*, *--use_fast_math*) apply to the device alone. An option of
	fpcompare overrules them.

*FPCOMPARE_CACHE_MB*
	The most megabytes that the cache of builds may hold. The default is 256, and 0
	turns it off.

*FPCOMPARE_RUNTIME*
	The folder of the libraries that stand in for CUDA's in a program, if they have
	been moved from where they were installed.

*FPCOMPARE_GPU_SECONDS*
	How long to wait for kernels on a GPU before calling them stuck. The default is
	60 seconds, plus ten times what the same kernels took before.

*HDF5_PLUGIN_PATH*
	Where HDF5 finds compression filters other than those that are built in.

*COLUMNS*
	The width of reports. Otherwise it is the terminal's, or 100 in a pipe.

*NO_COLOR*
	If set and not empty, *--color auto* uses no colour.

*LC_ALL*, *LC_CTYPE*, *LANG*
	Reports are plain ASCII unless the locale's character set is UTF-8.

# EXAMPLES

Explain why a program's results differ between GPU and CPU:

	fpcompare explain heat.cu -- 256

Do the same for a program with a Makefile, and write a page to send to a colleague:

	make NVCC="fpcompare nvcc"++
fpcompare explain --html report.html -- ./solver input.cfg

Compare two output files, and accept a relative difference of 1e-12:

	fpcompare diff gpu.h5 cpu.h5 --rtol 1e-12

See whether GPU and CPU agree on the built-in cases once fused multiply-add is off:

	fpcompare run --nofma --tpb 256

Find a data race and its source line:

	fpcompare explain ibm --set spread=racy

See where in an array the error sits:

	fpcompare hist fpcompare-out/lbm.nofma.tpb256.h5 u --map

# SEE ALSO

*fpcompare-case*(5), *h5diff*(1), *nvcc*(1)

The manual is in the folder _docs_ of the source, and the Debian package puts it in
/usr/share/doc/fpcompare. Begin with _recipes.md_; _glossary.md_ explains the terms.
