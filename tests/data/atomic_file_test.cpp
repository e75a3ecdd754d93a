#include "data/atomic_file.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a file changes only on commit, and keeps its permissions") {
  const ScratchFolder folder;
  const fs::path path = folder.write("out", "old");
  fs::permissions(path, fs::perms::owner_all);
  AtomicFile(path).write("abandoned");
  CHECK(folder.files() == 1);

  AtomicFile file(path);
  file.write("new");
  CHECK(contents(path) == "old");
  file.commit();
  CHECK(contents(path) == "new");
  CHECK(fs::status(path).permissions() == fs::perms::owner_all);
  CHECK(folder.files() == 1);
}

TEST_CASE("a failed write throws and leaves the old file") {
  const ScratchFolder folder;
  const fs::path path = folder.write("out", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{10, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  int failures = 0;
  for (const size_t bytes : {100, 100'000}) {  // within the stream's buffer, and past it
    try {
      write_file(path, std::string(bytes, 'x'));
    } catch (const std::system_error&) {
      ++failures;
    }
  }
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  CHECK(failures == 2);
  CHECK(contents(path) == "old");
  CHECK(folder.files() == 1);
}

TEST_CASE("links and pipes are written through, not replaced") {
  const ScratchFolder folder;
  fs::create_symlink(folder.write("real", "old"), folder / "link");
  write_file(folder / "link", "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(contents(folder / "real") == "new");

  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  const int reader = open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK);
  write_file(folder / "pipe", "abc");
  std::string received(3, ' ');
  CHECK(read(reader, received.data(), 3) == 3);
  close(reader);
  CHECK(received == "abc");
  CHECK(fs::is_fifo(folder / "pipe"));
}

TEST_CASE("a path that cannot be written is refused at once") {
  const ScratchFolder folder;
  CHECK(mentions(refusal([&] { write_file(folder / "absent/out", ""); }), "absent/out: cannot be written"));
  CHECK(mentions(refusal([&] { write_file(folder / ".", ""); }), "directory"));
}

}  // namespace
}  // namespace graft
