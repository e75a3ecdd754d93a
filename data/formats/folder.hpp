// A dataset's folder, whose files may be spelled in several ways.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "data/dataset.hpp"

namespace graft {

// What the spellings of a file's name share: lower case, '_' for '-', and no .gz, .csv, .tsv or .txt.
std::string name_key(const std::filesystem::path& path);

// The folder that holds `path`, even where `path` is a bare name or ends in a dot or a slash.
std::filesystem::path folder_above(const std::filesystem::path& path);

// Its entries, hidden ones aside, are asked for by name_key(). A path that is no folder has none.
class Folder {
 public:
  explicit Folder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const std::vector<std::filesystem::path>& entries() const { return entries_; }  // with 2 before 10
  std::vector<std::filesystem::path> ending_in(std::string_view suffix) const;    // one for each key
  bool has(std::string_view key) const;
  Folder subfolder(std::string_view key) const;

  // A file that is about to be read, which the dataset then lists. Where it is there in several forms,
  // gzipped ones come last, and a note names the choice. Throws InputError if it is not there.
  std::filesystem::path take(std::string_view key, Dataset& dataset) const;

 private:
  std::vector<std::filesystem::path> spellings_of(std::string_view key) const;

  std::filesystem::path path_;
  std::vector<std::filesystem::path> entries_;
};

}  // namespace graft
