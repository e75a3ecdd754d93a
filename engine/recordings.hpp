// Work that is recorded once for each node capacity, and replayed after that.
#pragma once

#include <map>
#include <tuple>

#include "engine/batch.hpp"

namespace graft {

class Recordings {
 public:
  Recordings(Backend& backend, const Batch& batch) : backend_(backend), batch_(batch) {}

  // Performs `work`, which must make the same calls whenever it comes with this owner and variant. Within
  // other such work it joins that recording.
  void replay(const void* owner, int variant, const std::function<void()>& work);
  // The seconds that `work` takes when it is replayed, which this does a few times unless that is slow.
  double time(const std::function<void()>& work);

 private:
  void perform();

  Backend& backend_;
  const Batch& batch_;
  std::map<std::tuple<int, const void*, int>, std::function<void()>> recorded_;
  // A backend's recording may call the work itself, which lives only as long as the call that brought it.
  const std::function<void()>* work_ = nullptr;
  bool performing_ = false;
};

}  // namespace graft
