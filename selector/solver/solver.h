/* The solver's entry point. Every search is limited by a step count and never by time, so results are deterministic. */
#pragma once

#include "selector/solver/solution.h"

/* Fills the empty `solution` with the best feasible set found. Returns true if it is proven optimal. */
bool solver_find_solution(Solution *solution);
