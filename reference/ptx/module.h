/* Temporary: include reference/ptx.h instead. */
#pragma once

#include "reference/ptx.h"
