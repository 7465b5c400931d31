fpcompare-case(5)

# NAME

fpcompare-case - the case files that fpcompare runs, and the dumps that it writes

# DESCRIPTION

A case tells *fpcompare*(1) what to run: a CUDA source, arrays and launches. It
is a Lua 5.4 script. The script only records a plan, and never sees device data.
It runs at least twice: quickly at first, to find mistakes before any long work,
and then for each block size. So it must give the same plan every time. Paths
are relative to the case file. A whole program needs no case.

```
source "diffuse.cu"
local n = param("n", 4096)
local u = array("u", "f64", {n}, uniform(0, 1, 42))
local w = array("w", "f64", {n})
for _ = 1, param("steps", 50) do
  launch("diffuse", {threads = n}, w, u, 0.25, n)
  u, w = w, u
  step(u)
end
```

A script has Lua's *math*, *string*, *table*, *utf8* and *coroutine*, but no
*os*, *io*, *package*, *debug* or *load*. *print* writes to standard error. So
that every run records the same plan, *math.random* has a fixed seed and *pairs*
visits keys in sorted order.

*fpcompare list* shows a comment on the first line as the case's description,
and a comment after a *param* as the parameter's.

# SOURCE AND SETTINGS

*source* _PATH_
	The _.cu_ or _.ptx_ file. Host code may stay in it; none of it is run.

*define*(_NAME_ [, _VALUE_]), *include*(_DIR_)
	A macro and a folder of headers. *-D* and *-I* take precedence.

*param*(_NAME_, _DEFAULT_ [, _CHOICES_])
	A number, string or boolean that *--set* _NAME_=_VALUE_ overrides. *--steps*
	_N_ is *--set* steps=_N_. _CHOICES_ lists the allowed values. Setting a name
	that no chosen case reads is an error.

*tpb*
	The threads a block of this run, from *--tpb*.

*block_sizes*{_N_...}
	The values of *tpb* that the kernels allow. Without it, *explain* tries the
	powers of two from 32 to 1024.

# ARRAYS

*array*(_NAME_, _TYPE_, _SHAPE_ [, _INIT_])
	A device array. _TYPE_ is a float, "f64", "f32", "f16" (\_\_half) or "bf16", or
	an integer, "i64", "u64", "i32", "u32", "i16", "u16", "i8" or "u8". _SHAPE_ is a list, in C order. Returns a handle with *.shape*, *.size*,
	*.name* and *.type*.

Every side of a run starts from the same bits. Without _INIT_ they are zeros. A
value that the type cannot hold is an error. _INIT_ is one of:

a number
	Every element.

a list
	The elements in C order. Lists may be nested.

a function
	Called for each element with its indices, from 0, one for each dimension.
	A large array is filled on all cores if the function changes no variable and
	does not call *math.random*. The values are the same either way.

*dataset*(_FILE_, _PATH_)
	An array of any format that *fpcompare diff* reads, converted to _TYPE_. Packed
	NetCDF is unpacked. A file of one array takes any _PATH_, and for raw binary
	_PATH_ is its type, such as "f32" or "fortran:f64". _SHAPE_ may be nil, the dataset's own,
	or one of another rank with as many elements.

*uniform*(_LO_, _HI_, _SEED_)
	SplitMix64 with its state set to _SEED_ and advanced before each output.
	Element k is _LO_ + (_HI_ - _LO_) \* u, where u is the top 53 bits of output k
	times 2^-53. Each operation is rounded to binary64, and the result to _TYPE_
	(toward zero for integers).

*undefined*
	Never written, as after cudaMalloc. Reading it is a defect.

# ARRAYS OF STRUCTS

_TYPE_ may be a list of members, each {_NAME_, _TYPE_ [, _SHAPE_]}. They are laid
out as C does. *offset* = _BYTES_ in a member, or *size* = _BYTES_ in the list,
states padding that C would not add by itself. *fpcompare init* writes these
types from the source, and a launch checks them against it.

```
local float3 = {{"x", "f32"}, {"y", "f32"}, {"z", "f32"}}
local Particle = {{"pos", float3}, {"id", "i32"}, {"f", "f64", 19}}
local p = array("p", Particle, n, {pos = uniform(0, 1, 7), f = 0.5})
```

Each member is reported and dumped as an array of its own: p.pos.x, p.id, and p.f
with the shape {n, 19}. A tolerance names them so, as in *--ulp* 'p.pos.\*=4'.
Padding and pointers are not compared. _INIT_ is one of:

a table by members' names
	An _INIT_ for each. Members that it leaves out are zero.

a function, or a list
	A table for each struct, with its members by name or in order.

a number, or *uniform*(...)
	For all members. The sequence runs through one member before the next.

*dataset*(...)
	A compound dataset with members of those names, or a dataset of numbers with
	a last axis that has a place for each member.

*expect* takes such a dataset, or a table of them by members' names.
*compare*(p, "pos", "id") chooses members. *fill* takes only 0.

# OPERATIONS

*launch*(_KERNEL_, _SHAPE_, _ARG_...)
	_KERNEL_ is the name in the source: "scale", "ns::sum<double>", or for an
	overload "(void (\*)(float \*))scale".

	A number takes its parameter's own type, and 0 serves as a null pointer. An
	array passes as a pointer, and its type must be the pointer's, sign aside. A
	pointer to a vector such as double2, or to a struct, takes an array of
	structs or of plain numbers. If those numbers are not what the kernel's type
	holds, as with "u8" for a \_\_half or for a struct with floats, the array is
	measured and reported by the kernel's type. Floats that a kernel computes into
	bytes behind void \* or char \* are found by running it, unless *--no-cpu* is
	given; each stretch of one type gets a row, such as work+4096.

*struct*{_MEMBER_...}
	A struct by value, laid out as C does. A member is {_TYPE_, _NUMBER_},
	{_TYPE_, {_NUMBER_...}}, an array, or another *struct*.

*constant*(_NAME_, _VALUES_)
	At this point of the plan, fills a \_\_constant\_\_ or \_\_device\_\_ variable,
	in its own element type, from a number, a *struct* or a list of them. A short
	list fills its beginning.

*copy*(_TO_, _FROM_), *fill*(_ARRAY_, _VALUE_)
	A copy between arrays of one type and size, and a fill.

*step*(_ARRAY_...)
	Ends a time step. Error growth is sampled here, on the arrays given, else on
	the compared ones.

A launch's _SHAPE_ is one of these, and may add *shared* = _BYTES_:

{*threads* = _N_}
	Blocks of *tpb* threads, enough to cover _N_.

{*threads* = {_NX_, _NY_ [, _NZ_]}}
	Blocks of min(*tpb*, 16) by *tpb* // min(*tpb*, 16) by 1.

{*threads* = ..., *block* = _B_}
	Blocks of _B_, enough to cover the threads.

{*grid* = _G_, *block* = _B_}
	Each a number or a list of up to three, x first.

# WHAT IS COMPARED

*compare*(_ARRAY_...)
	The arrays to report; by default, every array that a launch wrote. Elements
	that nothing wrote are left out. An array whose shape follows *tpb* is not
	compared across block sizes.

*expect*(_ARRAY_, *dataset*(_FILE_, _PATH_))
	What your own CPU program got for _ARRAY_ at the end of the run. An element that is
	further from the reference than its own rounding error explains, or that no
	launch writes, is unexplained: the two programs compute different things. An
	element that is not meant to be written must be expected as NaN.

# LIMITS

A script may take 1 GiB of memory, and 5 s of processor time plus 10 us for each
operation and element that it records. A plan may hold 5,000,000 operations,
1 GiB of distinct arguments and constants, and 4,096 arrays of up to 8
dimensions, which together must fit the machine's memory. A case or source file
may have 256 MiB.

The memory that a run needs is held, before it starts, against the GPU's and the
machine's, and against any limit of a container, a batch job or *ulimit*. A run
that outgrows it later stops with status 2. A launch that the CPU runs may have
2^36 threads; *--force* lifts that. *FPCOMPARE_GPU_SECONDS* in *fpcompare*(1)
limits the time of a launch on a GPU.

# DUMPS

A dump is an HDF5 file that h5py, h5dump and any HDF5 from 1.10 on read. Its
datasets and metadata have checksums. Text is in strings of fixed length, which
h5py gives as bytes; flags are 0 or 1; a figure that was not measured is NaN.

## Datasets

Each but */growth* has the shape of the array _NAME_. One is absent where its side
did not run.

*/device/*_NAME_, */cpu/*_NAME_
	The results of the device and of the CPU loop.

*/reference/*_NAME_
	The reference, rounded to nearest in the array's type.

*/residual/*_NAME_
	What that rounding dropped: (exact - reference) / ulp(exact). For floats only.

*/expected/*_NAME_
	The values given to *expect*.

*/device_beyond/*_NAME_, */expected_beyond/*_NAME_
	1 for an element that is beyond its own rounding error. Absent when none is.

*/written/*_NAME_
	0 for an element that nothing wrote, which is not compared. Absent when all
	were written.

*/growth/*_NAME_
	A row for each sampled *step*, with the largest error of *device*, *cpu* and
	*device_vs_cpu*, relative to the array's largest value.

## Attributes of the file

*format*, *format_version*, *written_by*
	"fpcompare dump", 1, and the program's version. A newer format is refused.

*name*, *verdict*, *headline*, *notes*
	The case; *identical*, *rounding*, *order-dependent*, *defect*, *unexplained*
	or *none*; the verdict in words; and remarks on how far the run can be trusted.

*fma*, *ftz*, *fast_math*, *tpb*, *parameters*, *steps*, *repeat*
	The settings. *ftz* is *off*, *f32* or *all*. *parameters* lists
	_NAME_=_VALUE_ for each that the case read.

*emulated*, *device_name*, *driver*, *arch*, *gpu_seconds*, *distinct_results*
	The device, its time, and how many of the repeats had different bits.

*reference_gpu_seconds*
	The GPU's time for the reference, if it computed it.

*sampled*, *budget*, *launches*, *blocks*, *checked_launches*, *checked_blocks*
	Whether the checks saw only a sample, and if so, how much of the run that was.

*compiler*, *source_path*, *source_hash*
	What was built.

*nvcc_flags*, *environment_flags*, *approximate_division*, *approximate_sqrt*
	All flags of the device's build; those from nvcc's variables; and whether these
	held *-prec-div=false* and *-prec-sqrt=false*.

*origin*
	The case's file as seen from the dump's folder, unless *-o* named the dump.

*reference_kind*, *precision*, *settling*
	*mpfr*, *dd*, *gpu* or *none*, and its bits. *settling* is *settled* if a run at
	twice the precision gave the same result, *unsettled* if none did, *limited* if
	a note says where the reference is not exact, or *not-tried*.

*order_dependent*
	The result depends on thread order, so it has no exact value.

*program_arguments*, *program_output*, *program_failure*, *round_trips*
	Of a whole program: its arguments, the start of what it printed, how it failed
	if it did, and how often the sides were restarted from the device. Its *tpb* is 0.

*explained*, *advice*
	Whether *explain* wrote the dump, and what it advised.

## Lists

A list is a group whose entries are groups named 0, 1, 2 and so on, with these
attributes.

*/arrays*
	*name*, *type*, *shape*, and *groups*, the groups above that hold it. Relative
	to its largest value: *envelope*, the largest error that rounding explains in
	any element; *repeat_spread*; and *order_spread*. *device_unexplained* and
	*expected_unexplained* flag elements that fail. *atol* and *rtol* are the
	suggested tolerances; either may be NaN.

*/kernels*
	*name*, *launches*, *checked_launches*, *opaque* and *measured_launches*. Of
	those: *own_error*, a compound of statistics, and the *worst_error*, relative to
	the largest value of *worst_array*. *first_launch* is the place of the kernel's
	first launch among all launches, from 1.

*/causes*
	*cause*, *active*, *arrays*, *evidence* and *remedy*, and a list *lines* with
	*file*, *line* and *text*.

*/listings*
	*file*, *first_line* and *text*: the source within 60 lines of those that
	*/causes* and */line_errors* name. Lines are cut at 500 bytes, and no more are
	added once there are 256 kB. Older dumps lack this group.

*/experiments*
	*label*, *error*, *gpu_seconds* and *bits_class*. Entries of one class gave
	the same bits.

*/line_errors*
	*file*, *line*, *text*, and the *error* that rounding on that line brings in. It is
	relative to the largest value, as in */experiments*, unless the attribute
	*errors_are_absolute* is set.

# SEE ALSO

*fpcompare*(1)
