/* Integers of 128 bits, which GCC and clang have on every 64-bit target. */
#pragma once

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;
