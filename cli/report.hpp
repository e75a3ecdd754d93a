// report.html: one seed's search as a page that needs no other file, network or script.
#pragma once

#include "cli/experiment.hpp"
#include "cli/search_settings.hpp"

namespace graft::cli {

struct ReportFacts {
  const SearchSettings& settings;
  Metric metric;
  std::string hardware;
  const KeptRun& run;  // with its `search`
  const Json& trials;  // the lines of trials.jsonl
};

std::string report_page(const ReportFacts& facts);

}  // namespace graft::cli
