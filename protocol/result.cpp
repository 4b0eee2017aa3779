#include "protocol/result.hpp"

#include <algorithm>
#include <array>

#include "protocol/text.hpp"

namespace potluck {
namespace {

std::string list_of(const std::vector<File>& files) {
  constexpr std::size_t shown = 10;
  if (files.empty()) return "no file";
  std::vector<std::string> names;
  for (const File& file : std::span(files).first(std::min(shown, files.size()))) names.push_back(cited(file.path));
  return join(names, ", ") + (files.size() > shown ? sprint(" and {} more", files.size() - shown) : "");
}

}  // namespace

Grade Result::grade() const {
  if (ending == Ending::lost) return Grade::lost;
  return succeeded() ? Grade::succeeded : Grade::failed;
}

Duration Result::run_time() const { return time_between(started, finished); }

std::string_view to_string(Grade grade) {
  constexpr std::array<std::string_view, 3> names{"succeeded", "failed", "lost"};
  return names.at(std::to_underlying(grade));
}

std::string cause_of_failure(const Result& result) {
  if (!result.problem.empty()) return printable(result.problem);
  if (!result.signal.empty()) return "killed by " + printable(result.signal);
  return result.exit_code == 0 ? "" : sprint("exit code {}", result.exit_code);
}

Setback setback_of(const Result& result, Setback::Cause cause) {
  return {.attempt = result.attempt,
          .node = result.node,
          .node_name = result.node_name,
          .when = result.finished,
          .cause = cause,
          .detail = cause_of_failure(result)};
}

std::vector<Blob> blobs_of(const Result& result) {
  std::vector<Blob> blobs = blobs_of(result.files);
  append_blob(blobs, result.out);
  append_blob(blobs, result.err);
  return blobs;
}

std::size_t weight_of(const Result& result) {
  std::size_t weight = sizeof(Result) + result.out.bytes.size() + result.err.bytes.size();
  weight += result.history.size() * sizeof(Setback);
  for (const File& file : result.files) weight += sizeof(File) + file.path.size() + file.content.bytes.size();
  return weight;
}

void vet(Result& result, std::span<const Bytes> declared_outputs) {
  if (const auto escape = find_escape(result.files)) {
    result.problem = "its files were refused: " + *escape;
    result.files.clear();
  }
  for (const Bytes& output : declared_outputs) {
    if (result.succeeded() && std::ranges::find(result.files, output, &File::path) == result.files.end()) {
      result.problem = sprint("it did not make its output {}; it made {}", cited(output), list_of(result.files));
    }
  }
}

std::string_view to_string(JobState state) {
  constexpr std::array<std::string_view, 5> names{"waiting", "running", "succeeded", "failed", "cancelled"};
  return names.at(std::to_underlying(state));
}

}  // namespace potluck
