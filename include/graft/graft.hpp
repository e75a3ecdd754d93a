// The whole library: kernels in graft::kernels, and the engine in graft::engine. It keeps no global state,
// and never prints or exits.
#pragma once

#include "graft/kernels.hpp"
#include "graft/search.hpp"
#include "graft/trainer.hpp"
