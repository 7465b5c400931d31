/* How a budget of time is shared out. */
#pragma once

/* What --reference gpu takes for --budget, in seconds. */
#define DEFAULT_BUDGET 10.0

/* The shares of the budget. The rest is for what follows from them, and for the estimate's errors. */
#define SHARE_OF_CHECKS 0.3
#define SHARE_OF_MPFR 0.15
#define SHARE_OF_OWN_ERRORS 0.05
#define SHARE_OF_EXPERIMENT 0.05
