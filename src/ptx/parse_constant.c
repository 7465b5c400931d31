/* Constant expressions. They have C's operators, on 64-bit integers and on doubles, and are worked out as
 * they are parsed. Where C leaves a result open, PTX's rules hold: a remainder is unsigned, and a shift wraps
 * at 64. */
#include "base/floats.h"
#include "ptx/parser.h"

#include <string.h>

struct constant {
    enum ptx_operand_kind kind;
    uint64_t bits;
    bool is_unsigned;
};

/* X(id, text, precedence) */
#define BINARY_OPERATORS(X) \
    X(TIMES, "*", 10) \
    X(OVER, "/", 10) \
    X(REMAINDER, "%", 10) \
    X(PLUS, "+", 9) \
    X(MINUS, "-", 9) \
    X(LEFT, "<<", 8) \
    X(RIGHT, ">>", 8) \
    X(BELOW, "<", 7) \
    X(ABOVE, ">", 7) \
    X(AT_MOST, "<=", 7) \
    X(AT_LEAST, ">=", 7) \
    X(EQUALS, "==", 6) \
    X(DIFFERS, "!=", 6) \
    X(BIT_AND, "&", 5) \
    X(BIT_XOR, "^", 4) \
    X(BIT_OR, "|", 3) \
    X(BOTH, "&&", 2) \
    X(EITHER, "||", 1)

#define AS_ENUM(id, text, precedence) id,
enum binary_operator { BINARY_OPERATORS(AS_ENUM) NO_OPERATOR };
#define AS_ROW(id, text, precedence) {text, precedence},
static const struct {
    const char *text;
    int precedence;
} OPERATORS[] = {BINARY_OPERATORS(AS_ROW){"", 0}};

static bool parse_conditional(struct parser *parser, struct constant *value);

static struct constant integer(uint64_t bits, bool is_unsigned)
{
    return (struct constant){OPERAND_INTEGER, bits, is_unsigned};
}

static double real_value(struct constant value)
{
    return f64_value(
        ptx_literal_bits(&(struct ptx_operand){.kind = value.kind, .value = value.bits}, TYPE_F64));
}

static bool compare(enum binary_operator op, bool is_less, bool is_equal, bool is_greater)
{
    switch (op) {
    case BELOW: return is_less;
    case ABOVE: return is_greater;
    case AT_MOST: return is_less || is_equal;
    case AT_LEAST: return is_greater || is_equal;
    case EQUALS: return is_equal;
    default: return !is_equal;
    }
}

static bool needs_integers(enum binary_operator op)
{
    bool is_arithmetic = op == TIMES || op == OVER || op == PLUS || op == MINUS;
    bool is_comparison = op >= BELOW && op <= DIFFERS;
    return !is_arithmetic && !is_comparison;
}

static struct constant real(double value)
{
    return (struct constant){OPERAND_F64, f64_bits(value), false};
}

static struct constant combine_reals(enum binary_operator op, double a, double b)
{
    switch (op) {
    case TIMES: return real(a * b);
    case OVER: return real(a / b);
    case PLUS: return real(a + b);
    case MINUS: return real(a - b);
    default: return integer(compare(op, isless(a, b), a == b, isgreater(a, b)), false);
    }
}

/* The lowest integer over -1 would trap in C, and wraps around here. */
static uint64_t signed_quotient(uint64_t a, uint64_t b)
{
    return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t shifted_right(struct constant value, uint64_t count)
{
    bool is_negative = !value.is_unsigned && (int64_t)value.bits < 0;
    return is_negative ? ~(~value.bits >> count) : value.bits >> count;
}

static struct constant combine_integers(enum binary_operator op, struct constant left, struct constant right)
{
    uint64_t a = left.bits, b = right.bits;
    bool is_unsigned = left.is_unsigned || right.is_unsigned;
    bool is_less = is_unsigned ? a < b : (int64_t)a < (int64_t)b;
    switch (op) {
    case TIMES: return integer(a * b, is_unsigned);
    case OVER: return integer(is_unsigned ? a / b : signed_quotient(a, b), is_unsigned);
    case REMAINDER: return integer(a % b, true);
    case PLUS: return integer(a + b, is_unsigned);
    case MINUS: return integer(a - b, is_unsigned);
    case LEFT: return integer(a << b % 64, left.is_unsigned);
    case RIGHT: return integer(shifted_right(left, b % 64), left.is_unsigned);
    case BIT_AND: return integer(a & b, is_unsigned);
    case BIT_XOR: return integer(a ^ b, is_unsigned);
    case BIT_OR: return integer(a | b, is_unsigned);
    case BOTH: return integer(a && b, false);
    case EITHER: return integer(a || b, false);
    default: return integer(compare(op, is_less, a == b, !is_less && a != b), false);
    }
}

/* primary: INTEGER | F32 | F64 | '(' conditional ')' */
static bool parse_primary(struct parser *parser, struct constant *value)
{
    const struct token *token = parser->token;
    if (parser_accepts(parser, "("))
        return parse_conditional(parser, value) && parser_expects(parser, ")");
    if (token->kind == TOKEN_INTEGER)
        *value = integer(token->value, token->value > INT64_MAX || g_str_has_suffix(token->text, "U"));
    else if (token->kind == TOKEN_F32 || token->kind == TOKEN_F64)
        *value = (struct constant){token->kind == TOKEN_F32 ? OPERAND_F32 : OPERAND_F64, token->value, false};
    else
        return parser_rejects(parser, "an operand");
    parser->token++;
    return true;
}

/* unary: ('+' | '-' | '!' | '~' | '(' ('.s64' | '.u64') ')') unary | primary */
static bool parse_unary(struct parser *parser, struct constant *value)
{
    const struct token *prefix = parser->token;
    bool is_cast = parser_sees(parser, "(") && prefix[1].kind == TOKEN_DIRECTIVE;
    bool is_operator =
        prefix->kind == TOKEN_PUNCTUATION && strchr("+-!~", prefix->text[0]) && !prefix->text[1];
    if (!is_cast && !is_operator)
        return parse_primary(parser, value);
    parser->token += is_cast ? 2 : 1;
    if (is_cast && !parser_expects(parser, ")"))
        return false;
    if (!parser_descends(parser) || !parse_unary(parser, value))
        return false;
    parser->depth--;
    if (is_cast)
        value->is_unsigned = strcmp(prefix[1].text, ".u64") == 0;
    else if (prefix->text[0] == '!')
        *value = integer(!value->bits, false);
    else if (prefix->text[0] == '~')
        *value = integer(~value->bits, true);
    else if (prefix->text[0] == '-' && value->kind == OPERAND_INTEGER)
        value->bits = -value->bits;
    else if (prefix->text[0] == '-')
        value->bits ^= type_sign(value->kind == OPERAND_F32 ? TYPE_F32 : TYPE_F64);
    return true;
}

static enum binary_operator next_operator(const struct parser *parser)
{
    enum binary_operator op = TIMES;
    while (op < NO_OPERATOR && !parser_sees(parser, OPERATORS[op].text))
        op++;
    return op;
}

/* binary: unary {OPERATOR unary}, for the operators that bind more tightly than `precedence`
 * This is precedence climbing: the right operand takes all operators that bind more tightly than its own. */
static bool parse_binary(struct parser *parser, int precedence, struct constant *value)
{
    if (!parse_unary(parser, value))
        return false;
    for (enum binary_operator op = next_operator(parser); OPERATORS[op].precedence > precedence;
         op = next_operator(parser)) {
        struct constant right = {0};
        parser->token++;
        if (!parse_binary(parser, OPERATORS[op].precedence, &right))
            return false;
        bool is_real = value->kind != OPERAND_INTEGER || right.kind != OPERAND_INTEGER;
        if (is_real && needs_integers(op))
            return parser_rejects(parser, "whole numbers before this");
        if (!is_real && (op == OVER || op == REMAINDER) && right.bits == 0)
            return parser_rejects(parser, "a divisor other than 0 before this");
        *value = is_real ? combine_reals(op, real_value(*value), real_value(right))
                         : combine_integers(op, *value, right);
    }
    return true;
}

/* conditional: binary ['?' conditional ':' conditional] */
static bool parse_conditional(struct parser *parser, struct constant *value)
{
    if (!parser_descends(parser) || !parse_binary(parser, 0, value))
        return false;
    if (parser_accepts(parser, "?")) {
        struct constant yes = {0}, no = {0};
        if (!parse_conditional(parser, &yes) || !parser_expects(parser, ":") ||
            !parse_conditional(parser, &no))
            return false;
        *value = value->bits ? yes : no;
    }
    parser->depth--;
    return true;
}

bool parse_constant(struct parser *parser, struct ptx_operand *literal)
{
    struct constant value = {0};
    if (!parse_conditional(parser, &value))
        return false;
    literal->kind = value.kind;
    literal->value = value.bits;
    return true;
}
