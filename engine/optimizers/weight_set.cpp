#include "engine/optimizers/weight_set.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

struct NamedRun {
  WeightSet::Run run;
  std::vector<std::string> names;
};

std::vector<NamedRun> named_runs(const ParameterLayout& layout) {
  constexpr std::string_view kProjections = "qkv.weight";
  std::vector<NamedRun> runs;
  for (const auto& tensor : layout.tensors()) {
    const std::string& name = tensor.name;
    if (name.ends_with(kProjections)) {
      const std::string block = name.substr(0, name.size() - kProjections.size());
      int64_t first = tensor.offset;
      for (const char* third : {"query", "key", "value"}) {
        runs.push_back({{first, tensor.size / 3, tensor.stage}, {name, block + third + ".weight"}});
        first += tensor.size / 3;
      }
      continue;
    }
    runs.push_back({{tensor.offset, tensor.size, tensor.stage}, {name}});
    if (tensor.stage == 0) runs.back().names.push_back("input." + name);
    if (name.starts_with("head")) runs.back().names.push_back("head" + name.substr(name.find('.')));
  }
  return runs;
}

bool is_named(const NamedRun& run, const std::string& pattern) {
  const std::string glob = fmt::format("*.{}.*", trimmed(pattern));
  return std::ranges::any_of(run.names, [&](const std::string& name) {
    return fnmatch(glob.c_str(), ("." + name + ".").c_str(), FNM_CASEFOLD) == 0;
  });
}

[[noreturn]] void refuse_pattern(const std::string& pattern, const ParameterLayout& layout) {
  std::vector<std::string> layers;
  for (const auto& tensor : layout.tensors()) {
    const std::string layer = tensor.name.substr(0, tensor.name.rfind('.'));
    const bool repeats = layer.starts_with("blocks.") && tensor.stage > 1;
    if (!repeats && std::ranges::find(layers, layer) == layers.end()) layers.push_back(layer);
  }
  throw InputError(
      fmt::format("{} names none of the model's weights; give input, head, query, key, value, or "
                  "part of a name such as {}",
                  in_quotes(pattern), fmt::join(layers, ", ")));
}

}  // namespace

WeightSet::WeightSet(const ParameterLayout& layout, std::span<const std::string> active,
                     std::span<const std::string> frozen)
    : model_size_(layout.size()) {
  const std::vector<NamedRun> all = named_runs(layout);
  for (const auto patterns : {active, frozen}) {
    for (const std::string& pattern : patterns) {
      if (std::ranges::none_of(all, [&](const NamedRun& run) { return is_named(run, pattern); }))
        refuse_pattern(pattern, layout);
    }
  }
  for (const NamedRun& run : all) {
    const auto names_it = [&](const std::string& pattern) { return is_named(run, pattern); };
    if ((active.empty() || std::ranges::any_of(active, names_it)) && std::ranges::none_of(frozen, names_it))
      add(run.run);
  }
  if (runs_.empty()) throw InputError("no weight is left to train; freeze fewer");
}

void WeightSet::add(const Run& run) {
  if (!runs_.empty() && runs_.back().stage == run.stage &&
      runs_.back().first + runs_.back().size == run.first) {
    runs_.back().size += run.size;
  } else if (run.size > 0) {
    runs_.push_back(run);
  }
}

WeightSet WeightSet::without_layerwise(const ParameterLayout& layout) const {
  WeightSet others(model_size_);
  for (const auto& tensor : layout.tensors()) {
    if (!tensor.layerwise && has_any(tensor.offset, tensor.offset + tensor.size))
      others.add({tensor.offset, tensor.size, tensor.stage});
  }
  return others;
}

bool WeightSet::has_any(int64_t first, int64_t end) const {
  const auto run =
      std::ranges::upper_bound(runs_, first, {}, [](const Run& one) { return one.first + one.size; });
  return run != runs_.end() && run->first < end;
}

int64_t WeightSet::count() const {
  int64_t count = 0;
  for (const Run& run : runs_) count += run.size;
  return count;
}

void WeightSet::zero_others(Backend& backend, float* values) const {
  int64_t done = 0;
  const auto zero_up_to = [&](int64_t end) {
    if (end > done) backend.zero(values + done, (end - done) * sizeof(float));
  };
  for (const Run& run : runs_) {
    zero_up_to(run.first);
    done = run.first + run.size;
  }
  zero_up_to(model_size_);
}

void WeightSet::upload_mask(Backend& backend, float* mask) const {
  std::vector<float> values(model_size_);
  for (const Run& run : runs_) std::fill_n(values.begin() + run.first, run.size, 1.0F);
  backend.upload(mask, values.data(), values.size() * sizeof(float));
}

}  // namespace graft
