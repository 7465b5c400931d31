/* The loader calls the resolver of each VECTORISED function at the start. Left beside their functions, they would
 * bring over a megabyte of the executor's code into the memory of every command. */
SECTIONS { .text.resolvers : { *(.text.*.resolver) } } INSERT BEFORE .text;
