// The rules of a workflow that hold whatever its format.
#pragma once

#include <map>

#include "testbed/model/traces.hpp"
#include "testbed/traces/trace_text.hpp"

namespace potluck::testbed {

// Places in `steps`, each after its parents. Leaves out the steps on or after a cycle.
std::vector<std::uint32_t> parents_first(const Workflow& workflow);

class WorkflowBuilder {
 public:
  enum class Use { input, output };

  std::uint32_t add_step(const std::string& name, const Spot& spot);

  // A second name that `find_step` accepts, as long as only one step has it.
  void add_alias(std::uint32_t step, const std::string& alias);

  // For the message, `role` and `of` say who names it: "a parent of" and "b".
  [[nodiscard]] std::uint32_t find_step(std::string_view name, std::string_view role, std::string_view of,
                                        const Spot& spot) const;

  void add_parent(std::uint32_t step, std::uint32_t parent) { workflow_.steps[step].parents.push_back(parent); }
  void set_work(std::uint32_t step, double seconds);
  void use_file(std::uint32_t step, Use use, const std::string& name, std::optional<double> bytes);

  Workflow finish(std::string name, const Spot& whole) &&;

 private:
  // A file's size is the first one given by the best source.
  enum class SizeSource { none, reader, writer };

  struct StepNotes {
    Spot spot;
    bool timed = false;
  };

  void refuse_cycles() const;

  Workflow workflow_;
  std::vector<StepNotes> notes_;
  std::vector<SizeSource> size_sources_;
  std::map<std::string, std::uint32_t, std::less<>> steps_;
  std::multimap<std::string, std::uint32_t, std::less<>> aliases_;
  std::map<std::string, std::uint32_t> files_;
  Duration total_work_{};
};

}  // namespace potluck::testbed
