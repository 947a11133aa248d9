// Fresh memory, whose first use costs more than most passes over it.
#pragma once

#include <cstddef>

namespace boxscore {

// Has the system map memory that is about to be written, in one call rather than a fault for each
// page. That saves a quarter of the cost. It changes no value, and does nothing outside Linux.
void prefault(void* start, size_t bytes) noexcept;

}  // namespace boxscore
