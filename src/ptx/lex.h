/* PTX text to tokens. The lexer never fails: a character that starts no other token is punctuation, and the
 * parser says what it expected in its place. Blanks and comments give no token.
 *
 * Invariant: the last token is TOKEN_END, so the parser may look one past any other token. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,      /* a name, or an opcode with its modifiers */
    TOKEN_DIRECTIVE, /* a word that starts with a dot, such as .reg */
    TOKEN_INTEGER,
    TOKEN_F32,
    TOKEN_F64,
    TOKEN_STRING,
    TOKEN_PUNCTUATION,
};

struct token {
    enum token_kind kind;
    const char *text; /* a string's is unquoted */
    uint64_t value;   /* of a number; a float has its bits here */
    int line;
    size_t begin, end; /* its bytes in the text */
};

/* An array of struct token. The texts live in `names`. */
GArray *ptx_lex(const char *text, GStringChunk *names);
