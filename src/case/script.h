/* What the functions of a case script share. Any of them may raise a Lua error. */
#pragma once

#include "base/settings.h"
#include "case/plan.h"
#include "case/sandbox.h"

#include <lauxlib.h>

#define SECONDS_PER_ELEMENT 1e-5
#define MAX_ELEMENTS (UINT64_C(1) << 40)

struct script {
    struct sandbox sandbox; /* first, so that a Lua state leads here */
    const struct settings *settings;
    struct plan *plan;
    size_t fill_limit;  /* how many elements of an array get their values */
    bool cut_short;     /* an array had more, and the script may have relied on its function being called */
    bool out_of_room;   /* the arrays are too large */
    size_t array_bytes; /* of all arrays so far */
    size_t recorded_bytes; /* of all distinct launches and constants so far */
    GHashTable *launches;  /* from a launch's key to the launch */
    GByteArray *key;       /* of the launch at hand */
    void *dataset_values;  /* the last that were read */
};

/* The script's functions, by file. Each list ends with a NULL name. */
extern const luaL_Reg setup_functions[], array_functions[], first_value_functions[], dataset_functions[],
    value_functions[], op_functions[];

/* Adds the globals that are not functions: `tpb`, `undefined`. */
void script_add_tpb(lua_State *lua);
void script_add_array_types(lua_State *lua);

/* arguments.c. `what` names the value in messages, as in "the grid". */
struct script *script_of(lua_State *lua);
_Noreturn void script_refuse(lua_State *lua, int index, const char *what, const char *wanted);
const char *script_string(lua_State *lua, int index, const char *what);
uint64_t script_count(lua_State *lua, int index, const char *what, uint64_t least, uint64_t most);
/* A count, or a list of up to `room` counts from 1 to `most`. Returns how many. */
int script_counts(lua_State *lua, int index, const char *what, uint64_t most, uint64_t *counts, int room);
enum element_type script_type(lua_State *lua, int index);
/* Booleans count as 0 and 1. */
bool script_to_number(lua_State *lua, int index, struct plan_value *number);
/* The bits of a number as an element of `type`. False if it is none, or does not fit. */
bool script_to_element(lua_State *lua, int index, enum element_type type, uint64_t *bits);
uint64_t script_element(lua_State *lua, int index, enum element_type type, const char *what);
/* Calls `visit` with each element of a list on top of the stack. Lists within it, down to so many levels in
 * all, count in C order. */
enum { ALL_LEVELS = -1 };
void script_each(lua_State *lua, int index, int levels, void (*visit)(lua_State *lua, void *context),
                 void *context);
/* Pushes an object of that kind, with room for `size` bytes and so many Lua values. */
void *script_new_object(lua_State *lua, const char *kind, size_t size, int values);

/* arrays.c */
#define ARRAY_HANDLE "array"
unsigned script_array(lua_State *lua, int index, const char *what);

/* An array, or one member of all its structs. */
struct array_part {
    const struct data_type *type;
    struct view whole;  /* its element type plays no part */
    struct view *views; /* of its numbers; they are the array's own */
    size_t view_count;
};

/* struct_type.c */
const struct data_type *script_data_type(lua_State *lua, int index);
/* The member whose name, or place from 1, is at `key`. */
const struct data_member *script_member(lua_State *lua, int key, const struct data_type *structure,
                                        const char *owner);
struct array_part script_member_part(lua_State *lua, int key, const struct array_part *whole);
/* Visits the part with the value at `index`; or if that is a table by members' names, each of those members.
 */
typedef void part_visitor(lua_State *lua, int index, const struct array_part *part, void *context);
void script_each_part(lua_State *lua, int index, const struct array_part *part, part_visitor *visit,
                      void *context);

/* first_values.c: fills `memory`, which holds zeros, from the value at `index`. */
void script_fill(lua_State *lua, int index, const struct array_part *array, void *memory);

/* dataset.c. The caller frees the values. */
#define DATASET "dataset(...)"
#define SHAPE_ADVICE "give nil as the shape to take the dataset's"
/* The values for one of the part's views. `advice` is for a dataset of another size. */
void *script_dataset_values(lua_State *lua, int index, const struct array_part *part, const struct view *view,
                            const char *advice);
/* Sets the shape that the dataset gives an array of `type`, and returns its values unless that is a struct.
 */
void *script_dataset_shape(lua_State *lua, int index, const struct data_type *type, struct shape *shape);

/* values.c */
/* Appends bytes that are equal for equal values to `key`. False if the value is not fit for a kernel. */
bool script_value_key(lua_State *lua, int index, GByteArray *key);
/* Appends a value that is fit to a list of struct plan_value. */
void script_add_value(lua_State *lua, int index, GArray *values);
