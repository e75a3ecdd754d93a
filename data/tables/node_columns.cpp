#include "data/tables/node_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "data/formats/raw_graphs.hpp"
#include "data/input_error.hpp"
#include "data/tables/edge_lines.hpp"
#include "data/tables/split_column.hpp"
#include "data/tables/table_rows.hpp"
#include "data/target_choice.hpp"

namespace graft {
namespace {

constexpr std::array<std::string_view, 9> kIdNames{"node id", "nodeid", "id",       "node",      "vertex id",
                                                   "vertex",  ":id",    "node idx", "node index"};
constexpr std::array<std::string_view, 8> kLabelNames{
    "label", "labels", "class", "target", "class label", "node label", "node class", "ground truth"};
constexpr size_t kMostRivalFlags = 3;  // more columns of 0 and 1 than this are features
constexpr size_t kMostListedFeatures = 30;

using Columns = std::vector<int>;

Columns those(const Columns& columns, const std::function<bool(int)>& wanted) {
  Columns result;
  std::ranges::copy_if(columns, std::back_inserter(result), wanted);
  return result;
}

Columns all_columns(const TableShape& shape) {
  Columns columns(shape.names.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

std::string names_of(const Columns& columns, const TableShape& shape) {
  std::vector<std::string> names;
  for (const int column : columns) names.push_back(shape.names[column]);
  return listed(names);
}

// The first column wins a tie, unless it is an index.
int column_that_edges_use(const Columns& candidates, const std::filesystem::path& table,
                          const std::filesystem::path& edges, const TableShape& shape) {
  NodeIds mentioned;
  naming_file(edges, [&] {
    EdgeLines lines(edges, {});
    for (size_t count = lines.form().headings; count < lines.first_lines().size(); ++count) {
      const std::optional<EdgeLine> edge = lines.next();
      if (!edge) break;
      for (const std::string_view id : {edge->source, edge->target}) mentioned.add(id);
    }
  });
  std::map<int, std::set<int32_t>> found;
  for (TableRows rows(table, shape); const std::optional<TableRow> entry = rows.next();) {
    for (const int column : candidates)
      if (const auto match = mentioned.find(entry->row.cells[column])) found[column].insert(match->node);
  }
  int best = candidates[0];
  for (const int column : candidates) {
    const bool after_index = best == 0 && shape.starts_with_index() && !found[column].empty();
    if (found[column].size() + (after_index ? 1 : 0) > found[best].size()) best = column;
  }
  return best;
}

// A count of a word such as "name" or "number" is mostly zero, and so none.
bool is_identifier(const std::string& name, const ColumnSummary& summary) {
  if (!summary.is_numeric()) return is_identifier_name(name) && summary.distinct_words() > 2;
  return summary.counts_rows() || (is_identifier_name(name) && summary.is_whole() &&
                                   !summary.is_zero_or_one() && 2 * summary.nonzeros() > summary.filled());
}

bool marks_a_split(const std::string& name, const ColumnSummary& summary) {
  return folded(name) == "split" || part_of_mask(name) ||
         (summary.names_a_part() && std::cmp_less_equal(summary.distinct_words(), kPartNames.size()));
}

int choose_target(const Columns& free, const TableShape& shape, std::span<const ColumnSummary> summaries,
                  bool class_is_last) {
  const Columns usable = those(free, [&](int column) {
    const ColumnSummary& summary = summaries[column];
    if (is_identifier(shape.names[column], summary)) return false;
    if (marks_a_split(shape.names[column], summary) &&
        std::ranges::count(kLabelNames, folded(shape.names[column])) == 0)
      return false;
    return summary.is_numeric() || (summary.has_repeated_words() && summary.distinct_words() > 1);
  });
  const auto named = [&](std::string_view name) {
    return [&shape, name](int column) { return folded(shape.names[column]) == name; };
  };
  Columns likely = those(
      usable, [&](int column) { return std::ranges::count(kLabelNames, folded(shape.names[column])) > 0; });
  if (likely.empty() && std::ranges::none_of(free, named("x"))) likely = those(usable, named("y"));
  if (likely.empty() && class_is_last)
    likely = those(usable, [&](int column) { return column + 1 == std::ssize(shape.names); });
  // Where the column that is named for the labels cannot serve, no other takes its place unasked.
  const bool hindered = std::ranges::any_of(free, [&](int column) {
    return std::ranges::count(kLabelNames, folded(shape.names[column])) > 0 &&
           summaries[column].distinct_words() < std::max<int64_t>(summaries[column].filled(), 1);
  });
  if (likely.empty() && !hindered) {
    likely = those(usable, [&](int column) { return !summaries[column].is_numeric(); });
    const Columns flags = those(usable, [&](int column) {
      return summaries[column].is_numeric() && summaries[column].is_zero_or_one();
    });
    if (!likely.empty() && !class_is_last && flags.size() <= kMostRivalFlags)
      likely.insert(likely.end(), flags.begin(), flags.end());
  }
  if (likely.size() == 1) return likely[0];
  if (free.empty()) throw InputError("there is no column of labels beside the ids");
  throw InputError(
      likely.empty()
          ? "no column is clearly the target; name one with --target, out of " + names_of(free, shape)
          : "several columns could be the target; choose with --target, out of " + names_of(likely, shape));
}

// Why a column is no feature; empty if it is one.
std::string_view objection_to(int column, const TableShape& shape, const ColumnSummary& summary) {
  if (summary.filled() == 0) return "empty";
  if (marks_a_split(shape.names[column], summary)) return "marks of a split, which --split-column takes";
  if ((column == 0 && shape.starts_with_index()) || is_identifier(shape.names[column], summary))
    return "ids or row numbers";
  return summary.is_numeric() || summary.has_repeated_words() ? "" : "free text";
}

void choose_features(const Columns& free, const TableShape& shape, std::span<const ColumnSummary> summaries,
                     NodeColumns& chosen, std::vector<std::string>& notes) {
  std::map<std::string_view, Columns> set_aside;
  std::unordered_map<std::string_view, int> uses;
  for (const std::string& name : shape.names) ++uses[name];
  for (const int column : free) {
    if (const std::string_view objection = objection_to(column, shape, summaries[column]);
        !objection.empty()) {
      set_aside[objection].push_back(column);
    } else if (uses[shape.names[column]] > 1) {
      shape.column(shape.names[column]);  // refuses it, since prediction finds features by name
    } else {
      (summaries[column].is_numeric() ? chosen.reals : chosen.categories).push_back(column);
    }
  }
  for (const auto& [objection, columns] : set_aside)
    notes.push_back(fmt::format("set aside as {}: {}", objection, names_of(columns, shape)));
  if (const Columns& reals = chosen.reals; reals.size() > kMostListedFeatures) {
    notes.push_back(fmt::format("{} numeric features, from {} to {}", reals.size(),
                                in_quotes(shape.names[reals.front()]), in_quotes(shape.names[reals.back()])));
  } else if (!reals.empty()) {
    notes.push_back("numeric features: " + names_of(reals, shape));
  }
  if (!chosen.categories.empty())
    notes.push_back("features read as categories: " + names_of(chosen.categories, shape));
}

}  // namespace

std::vector<std::string> expected_names(const ReadOptions& options) {
  std::vector<std::string> names(kIdNames.begin(), kIdNames.end());
  names.insert(names.end(), kLabelNames.begin(), kLabelNames.end());
  names.insert(names.end(), options.targets.begin(), options.targets.end());
  names.insert(names.end(), {"split", options.id_column, options.split_column});
  std::erase(names, "");
  return names;
}

NodeColumns trained_columns(const TableShape& shape, const ReadOptions& options) {
  const TrainedFeatures& trained = *options.trained;
  const FeatureSpace& space = trained.space;
  if (std::ssize(space.real_columns) != trained.schema.node_dense ||
      space.node_categories.size() != trained.schema.node_vocab.size()) {
    if (options.labelled) refuse_for_model(trained, "the named columns of a node table");
    throw InputError(
        "the model was trained on another format, whose features have no names to find in a table; "
        "give it data of that format");
  }
  std::unordered_map<std::string, Columns> by_name;
  for (const int column : all_columns(shape)) by_name[folded(shape.names[column])].push_back(column);
  NodeColumns columns;
  std::vector<std::string> absent;
  const auto find = [&](const std::string& name, Columns& found) {
    const Columns& matches = by_name[folded(name)];
    if (matches.empty()) return absent.push_back(name);
    found.push_back(matches.size() == 1 ? matches[0] : shape.column(name));
  };
  for (const RealColumn& real : space.real_columns) find(real.name, columns.reals);
  for (const Category& category : space.node_categories) {
    if (!is_degree_stand_in(category)) find(category.name, columns.categories);
  }
  if (absent.empty()) return columns;
  throw InputError(fmt::format("the model takes {} that the table lacks: {}; the columns are {}",
                               counted(std::ssize(absent), "feature"), listed(absent), listed(shape.names)));
}

int choose_id_column(const std::filesystem::path& table, const std::filesystem::path& edges,
                     const TableShape& shape, const ReadOptions& options) {
  if (!options.id_column.empty()) return shape.column(options.id_column);
  Columns candidates = all_columns(shape);
  if (options.trained) {
    const NodeColumns features = trained_columns(shape, options);
    for (const Columns& columns : {features.reals, features.categories})
      for (const int column : columns) candidates[column] = -1;
    std::erase(candidates, -1);
    if (candidates.empty()) throw InputError("every column is a feature, and none holds the nodes' ids");
    for (const int column : candidates)
      if (folded(shape.names[column]) == folded(options.trained->space.id_column)) return column;
  }
  for (const std::string_view name : kIdNames) {
    for (const int column : candidates)
      if (folded(shape.names[column]) == name) return column;
  }
  constexpr size_t kMostCandidates = 16;
  candidates.resize(std::min(candidates.size(), options.trained             ? kMostCandidates
                                                : shape.starts_with_index() ? 2
                                                                            : 1));
  std::error_code unknown;
  const bool can_peek = candidates.size() > 1 && std::filesystem::is_regular_file(edges, unknown);
  return can_peek ? column_that_edges_use(candidates, table, edges, shape) : candidates[0];
}

NodeColumns choose_columns(const TableShape& shape, int id_column, std::span<const ColumnSummary> summaries,
                           bool class_is_last, const ReadOptions& options, std::vector<std::string>& notes) {
  std::map<int, std::string_view> roles{{id_column, "the ids"}};
  const auto assign = [&](int column, std::string_view role) {
    if (const auto [entry, added] = roles.emplace(column, role); !added) {
      throw InputError(
          fmt::format("column {} cannot be both {} and {}; see --id-column, --target, --split-column "
                      "and --ignore",
                      in_quotes(shape.names[column]), entry->second, role));
    }
    return column;
  };
  const auto free = [&] {
    return those(all_columns(shape), [&](int column) { return !roles.contains(column); });
  };
  NodeColumns chosen = options.trained ? trained_columns(shape, options) : NodeColumns{};
  for (const Columns& features : {chosen.reals, chosen.categories})
    for (const int column : features) assign(column, "one of the model's features");
  for (const std::string& name : options.targets)
    chosen.targets.push_back(assign(shape.column(name), "a target"));
  if (!options.split_column.empty()) chosen.split = assign(shape.column(options.split_column), "the split");
  for (const std::string& name : options.ignored) assign(shape.column(name), "ignored");
  if (!options.ignored.empty()) notes.push_back("set aside as asked: " + listed(options.ignored));

  for (const int column : free()) {
    if (chosen.split || folded(shape.names[column]) != "split" || !summaries[column].names_a_part()) continue;
    chosen.split = assign(column, "the split");
    notes.push_back(
        fmt::format("column {} gives a split, and is no feature", in_quotes(shape.names[column])));
  }
  const Columns masks =
      those(free(), [&](int column) { return part_of_mask(shape.names[column]).has_value(); });
  if (!chosen.split && masks.size() > 1) {
    for (const int column : masks) chosen.masks.push_back(assign(column, "the split"));
    notes.push_back("these give a split, and are no features: " + names_of(masks, shape));
  }
  if (chosen.targets.empty()) {
    if (options.trained && free().empty())
      throw InputError("there is no column of labels beside the ids and the model's features");
    chosen.targets = {assign(choose_target(free(), shape, summaries, class_is_last), "a target")};
    notes.push_back("no --target was given, so learning " + names_of(chosen.targets, shape));
  }
  if (!options.trained) {
    choose_features(free(), shape, summaries, chosen, notes);
  } else if (const Columns unused = free(); !unused.empty()) {
    notes.push_back("set aside, as the model was trained without them: " + names_of(unused, shape));
  }
  return chosen;
}

}  // namespace graft
