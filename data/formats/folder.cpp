#include "data/formats/folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "data/input_error.hpp"

namespace graft {

namespace fs = std::filesystem;

std::string name_key(const fs::path& path) {
  std::string key = (path.has_filename() ? path : path.parent_path()).filename();
  for (char& byte : key) {
    if (byte >= 'A' && byte <= 'Z') byte = static_cast<char>(byte - 'A' + 'a');
    if (byte == '-') byte = '_';
  }
  for (const std::string_view ending : {".gz", ".txt", ".csv", ".tsv"}) {
    if (key.ends_with(ending)) key.erase(key.size() - ending.size());
  }
  return key;
}

fs::path folder_above(const fs::path& path) {
  const auto plain = [](const fs::path& spelled) {
    const fs::path normal = spelled.lexically_normal();
    return normal.has_filename() ? normal : normal.parent_path();
  };
  const fs::path above = plain(path / "..");
  std::error_code unknown;
  return above.filename() == "." || above.filename() == ".." ? plain(fs::absolute(above, unknown)) : above;
}

Folder::Folder(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  for (fs::directory_iterator entry(path_, error), end; !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().native().starts_with('.')) entries_.push_back(entry->path());
  }
  std::ranges::sort(entries_, [](const fs::path& first, const fs::path& second) {
    return strverscmp(first.c_str(), second.c_str()) < 0;
  });
}

std::vector<fs::path> Folder::spellings_of(std::string_view key) const {
  std::vector<fs::path> found;
  for (const fs::path& entry : entries_) {
    if (name_key(entry) == key) found.push_back(entry);
  }
  std::ranges::stable_partition(found, [](const fs::path& entry) { return entry.extension() != ".gz"; });
  return found;
}

std::vector<fs::path> Folder::ending_in(std::string_view suffix) const {
  std::vector<fs::path> found;
  for (const fs::path& entry : entries_) {
    const std::string key = name_key(entry);
    if (key.ends_with(suffix) && (found.empty() || name_key(found.back()) != key)) found.push_back(entry);
  }
  return found;
}

bool Folder::has(std::string_view key) const { return !spellings_of(key).empty(); }

Folder Folder::subfolder(std::string_view key) const {
  const std::vector<fs::path> found = spellings_of(key);
  return Folder(found.empty() ? path_ / key : found[0]);
}

fs::path Folder::take(std::string_view key, Dataset& dataset) const {
  const std::vector<fs::path> found = spellings_of(key);
  if (found.empty()) {
    throw InputError(fmt::format(
        "{}: the file {} is missing; it may be in any letter case, with - for _, and gzipped or not",
        path_.string(), key));
  }
  if (found.size() > 1) {
    dataset.notes.push_back(
        fmt::format("read {}, and not {}", found[0].filename().string(), found[1].filename().string()));
  }
  dataset.files.push_back(found[0]);
  return found[0];
}

}  // namespace graft
