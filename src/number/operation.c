#include "number/operation.h"

static bool is_real(struct scalar_type type)
{
    return type.bits == 16 ? type_is_float(type) : type_equals(type, TYPE_F32) || type_equals(type, TYPE_F64);
}

static bool is_integer(struct scalar_type type)
{
    return !type_is_float(type) && type.bits >= 8 && type.bits <= 64;
}

bool operation_is_valid(const struct float_op *op)
{
    switch (op->code) {
    case FLOAT_MATH: return op->function != NULL;
    case FLOAT_FROM_INTEGER: return is_real(op->result) && is_integer(op->source);
    case FLOAT_TO_INTEGER: return is_integer(op->result) && is_real(op->source);
    case FLOAT_COMPARE:
    case FLOAT_CLASSIFY: return is_real(op->source);
    default: return is_real(op->result) && is_real(op->source);
    }
}
