// Where the engine draws counter-based random numbers. Each site has a stream of its own.
#pragma once

#include <cstdint>

namespace graft {

inline constexpr uint32_t kSignSite = 0;
inline constexpr uint32_t kFirstEstimateSite = 1;
inline constexpr uint32_t kSecondEstimateSite = 2;
inline constexpr uint32_t kTrainingSampleSite = 3;
inline constexpr uint32_t kScoringSampleSite = 4;  // always under seed 0 and step 0
inline constexpr uint32_t kFeatureDropoutSite = 5;
inline constexpr uint32_t kAscentChanceSite = 6;
inline constexpr uint32_t kSharpnessSite = 7;  // always under seed 0
inline constexpr uint32_t kDepthSite = 8;
// The model numbers its sites from these.
inline constexpr uint32_t kFirstDropoutSite = 16;
inline constexpr uint32_t kFirstJitterSite = 1 << 16;

}  // namespace graft
