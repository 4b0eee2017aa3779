// Pegasus' abstract workflows in XML, versions 2 and 3.

#include <pugixml.hpp>

#include "testbed/traces/formats.hpp"
#include "testbed/traces/workflow_builder.hpp"

namespace potluck::testbed {
namespace {

using Element = pugi::xml_node;

// Without the prefix of its namespace.
std::string_view tag_of(Element element) {
  const std::string_view name = element.name();
  return name.substr(name.find(':') + 1);
}

std::string attribute_of(Element element, const char* name) { return element.attribute(name).value(); }

// Version 2 says `file` where version 3 says `name`.
std::string file_named_by(Element element) {
  return attribute_of(element, element.attribute("file").empty() ? "name" : "file");
}

std::string program_named_by(Element element) {
  return attribute_of(element, "namespace") + "::" + attribute_of(element, "name");
}

class DaxReader {
 public:
  explicit DaxReader(const TraceText& file) : file_(&file) {}

  Workflow read(Element root) && {
    for (const Element element : root) {
      if (tag_of(element) == "file") sizes_.try_emplace(file_named_by(element), quantity(element, "size"));
      if (tag_of(element) == "executable")
        run_times_.try_emplace(program_named_by(element), quantity(element, "runtime"));
    }
    for (const Element element : root) {
      if (tag_of(element) == "job" || tag_of(element) == "dax" || tag_of(element) == "dag") read_job(element);
    }
    for (const Element element : root) {
      if (tag_of(element) == "child") read_parents(element);
    }
    return std::move(builder_).finish(attribute_of(root, "name"), {file_});
  }

  [[nodiscard]] Spot spot_of(Element element) const {
    return {file_, static_cast<std::size_t>(element.offset_debug())};
  }

 private:
  using Catalogue = std::map<std::string, std::optional<double>>;

  // Generators write an attribute, and Pegasus itself a profile or metadata.
  [[nodiscard]] std::optional<double> quantity(Element element, const char* key) const {
    if (const pugi::xml_attribute attribute = element.attribute(key)) {
      return spot_of(element).real(without_blanks(attribute.value()), key);
    }
    for (const Element note : element) {
      const bool is_profile = tag_of(note) == "profile" && attribute_of(note, "namespace") == "pegasus";
      if ((is_profile || tag_of(note) == "metadata") && attribute_of(note, "key") == key) {
        return spot_of(note).real(without_blanks(note.text().get()), key);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<double> quantity(Element element, const char* key, const Catalogue& catalogue,
                                               const std::string& entry) const {
    if (const std::optional<double> own = quantity(element, key)) return own;
    const auto found = catalogue.find(entry);
    return found == catalogue.end() ? std::nullopt : found->second;
  }

  void read_job(Element job) {
    const std::uint32_t step = builder_.add_step(attribute_of(job, "id"), spot_of(job));
    if (const auto seconds = quantity(job, "runtime", run_times_, program_named_by(job)))
      builder_.set_work(step, *seconds);
    for (const Element element : job) {
      const std::string_view tag = tag_of(element);
      if (tag == "uses") read_use(step, element, attribute_of(element, "link"));
      if (tag == "stdin") read_use(step, element, "input");
      if (tag == "stdout" || tag == "stderr") read_use(step, element, "output");
    }
  }

  void read_use(std::uint32_t step, Element use, std::string_view link) {
    const bool reads = link == "input" || link == "inout";
    const bool writes = link == "output" || link == "inout" || link == "checkpoint";
    if (!reads && !writes && !link.empty() && link != "none") {
      spot_of(use).fail("link must be input, output, inout, checkpoint or none, not {}", cited(link));
    }
    const std::string name = file_named_by(use);
    const std::optional<double> bytes = quantity(use, "size", sizes_, name);
    if (reads) builder_.use_file(step, WorkflowBuilder::Use::input, name, bytes);
    if (writes) builder_.use_file(step, WorkflowBuilder::Use::output, name, bytes);
  }

  void read_parents(Element child) {
    const std::string id = attribute_of(child, "ref");
    for (const Element parent : child) {
      if (tag_of(parent) != "parent") continue;
      const std::string parent_id = attribute_of(parent, "ref");
      const std::uint32_t step = builder_.find_step(id, "a child of", parent_id, spot_of(child));
      builder_.add_parent(step, builder_.find_step(parent_id, "a parent of", id, spot_of(parent)));
    }
  }

  const TraceText* file_;
  WorkflowBuilder builder_;
  Catalogue sizes_;
  Catalogue run_times_;
};

}  // namespace

Trace parse_dax(const TraceText& file) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(file.text.data(), file.text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) Spot{&file, static_cast<std::size_t>(parsed.offset)}.fail("is not valid XML: {}", parsed.description());
  DaxReader reader(file);
  const Element root = document.document_element();
  if (tag_of(root) != "adag")
    reader.spot_of(root).fail("is XML but not DAX: its root is {}, not adag", cited(root.name()));
  if (const Element second = root.next_sibling()) reader.spot_of(second).fail("more follows the end of the workflow");
  const std::string version = attribute_of(root, "version");
  return {version.empty() ? "DAX" : "DAX " + printable(version), std::move(reader).read(root)};
}

}  // namespace potluck::testbed
