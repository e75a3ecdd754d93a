#include "data/tables/node_edges.hpp"

#include <fmt/core.h>

#include <array>

#include "data/input_error.hpp"
#include "data/line_tally.hpp"
#include "data/tables/edge_lines.hpp"

namespace graft {
namespace {

// Lines are read a block ahead of their look-up, so that a large table's cache misses overlap.
class EdgesAhead {
 public:
  struct Entry {
    int64_t line = 0;
    std::string source, target;
  };

  EdgesAhead(EdgeLines& lines, const NodeIds& ids) : lines_(lines), ids_(ids) {}

  const Entry* next() {
    if (given_ == filled_) refill();
    return given_ < filled_ ? &block_[given_++] : nullptr;
  }

 private:
  void refill() {
    for (given_ = filled_ = 0; filled_ < block_.size();) {
      const std::optional<EdgeLine> edge = lines_.next();
      if (!edge) return;
      Entry& entry = block_[filled_++];
      entry.line = edge->line;
      ids_.prefetch(entry.source = edge->source);
      ids_.prefetch(entry.target = edge->target);
    }
  }

  EdgeLines& lines_;
  const NodeIds& ids_;
  std::array<Entry, 32> block_;
  size_t filled_ = 0, given_ = 0;
};

// The id, with the likely reason why the table lacks it.
std::string explained(const std::string& id, const NodeIds& ids) {
  if (id.empty()) return "an empty one";
  if (id == "0" && ids.find("1")) return "\"0\" (do the edges count from 0, and the table from 1?)";
  const std::string spelling = folded(id);
  for (int node = 0; node < ids.size(); ++node) {
    if (folded(ids.cells()[node]) == spelling)
      return fmt::format("{} (the table spells it {})", in_quotes(id), in_quotes(ids.cells()[node]));
  }
  return in_quotes(id);
}

[[noreturn]] void refuse_mismatch(const std::string& what, const NodeIds& ids, const std::string& id_column) {
  throw InputError(fmt::format(
      "{}; the table's ids, such as {}, are from {}: if others are meant, name their column with --id-column",
      what, in_quotes(ids.cells()[0]), in_quotes(id_column)));
}

std::vector<Edge> read_edges(const std::filesystem::path& path, const NodeIds& ids,
                             const std::string& id_column, std::vector<std::string>& notes) {
  EdgeLines lines(path, {.known = &ids});
  const std::span<const Line> first = lines.first_lines();
  if (lines.form().headings == first.size()) {
    if (first.empty() || lines.form().named_columns > 0) throw InputError("there are no edges");
    refuse_mismatch(fmt::format("no line names two nodes of the table, line {} being {}", first.back().number,
                                in_quotes(first.back().text)),
                    ids, id_column);
  }
  std::vector<Edge> edges;
  LineTally unknown, respelled;
  std::string first_unknown, first_respelled;
  for (EdgesAhead ahead(lines, ids); const EdgesAhead::Entry* edge = ahead.next();) {
    const auto source = ids.find(edge->source), target = ids.find(edge->target);
    if (!source || !target) {
      if (unknown.empty()) first_unknown = explained(source ? edge->target : edge->source, ids);
      unknown.add(edge->line);
      continue;
    }
    if (source->respelled || target->respelled) {
      if (respelled.empty()) {
        first_respelled = fmt::format("{} for {}", in_quotes(source->respelled ? edge->source : edge->target),
                                      in_quotes(ids.cells()[(source->respelled ? source : target)->node]));
      }
      respelled.add(edge->line);
    }
    if (std::ssize(edges) == kMaxEdges)
      throw InputError(fmt::format("there are more edges than the limit of {}", kMaxEdges));
    edges.push_back({source->node, target->node});
  }
  notes = lines.notes();
  if (!respelled.empty())
    notes.push_back(
        fmt::format("ids are matched as numbers, such as {}, in {}", first_respelled, respelled.rows()));
  if (unknown.empty()) return edges;
  const std::string fault =
      fmt::format("an id that the table lacks, such as {}, in {}", first_unknown, unknown.rows());
  if (unknown.count() > std::ssize(edges)) refuse_mismatch("most edges name " + fault, ids, id_column);
  notes.push_back("edges are set aside that name " + fault);
  return edges;
}

}  // namespace

std::vector<Edge> read_node_edges(const std::filesystem::path& path, const NodeIds& ids,
                                  const std::string& id_column, std::vector<std::string>& notes) {
  std::vector<std::string> own_notes;
  std::vector<Edge> edges = naming_file(path, [&] { return read_edges(path, ids, id_column, own_notes); });
  for (const std::string& note : own_notes) notes.push_back(path.filename().string() + ": " + note);
  return edges;
}

}  // namespace graft
