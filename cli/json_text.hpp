// JSON as graft writes it.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "options/command.hpp"

namespace graft::cli {

inline std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

inline std::string json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <typename Number>
Json json_of(std::optional<Number> value) {
  return value ? Json(*value) : Json();
}

inline std::optional<double> number_in(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

}  // namespace graft::cli
