/* Generates a cluster, a spec and a sequence of operations from the simulator's seed. */
#pragma once

#include "tests/simulation/cluster/simulator.h"

/* Runs the scenario until the rollout is idle. Sets sim->failure if an invariant is violated. */
void random_scenario_run(Simulator *sim);
