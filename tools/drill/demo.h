#pragma once

namespace precog::drill {

// Plays the scenario "demo" for two callers, with and without precog, and tells it as it happens.
void run_demo();

}  // namespace precog::drill
