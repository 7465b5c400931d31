/* Temporary: include reference/numbers.h instead. */
#pragma once

#include "reference/numbers.h"
