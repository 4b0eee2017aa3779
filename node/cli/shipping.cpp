#include "node/cli/shipping.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "config/bad_input.hpp"
#include "node/cli/delivery.hpp"
#include "node/cli/terminal.hpp"
#include "protocol/launch.hpp"
#include "protocol/limits.hpp"

namespace potluck::cli {
namespace {

namespace fs = std::filesystem;

// A few small files ride in the description, which saves each node a round trip.
constexpr std::size_t inline_budget = 256 * limits::kib;

Bytes base_name(const Bytes& name) { return (fs::absolute(name) / "").lexically_normal().parent_path().filename(); }

// As uname calls it. Empty unless the file is a program in machine code.
std::string architecture_of(int file) {
  Elf64_Ehdr header{};
  if (pread(file, &header, sizeof header, 0) < 0 || !std::equal(ELFMAG, &ELFMAG[SELFMAG], header.e_ident)) return "";
  constexpr std::array<std::pair<int, std::string_view>, 4> names{
      {{EM_X86_64, "x86_64"}, {EM_AARCH64, "aarch64"}, {EM_RISCV, "riscv64"}, {EM_PPC64, "ppc64le"}}};
  const auto* found = std::ranges::find(names, header.e_machine, &std::pair<int, std::string_view>::first);
  return found == names.end() ? "" : std::string(found->second);
}

// The value in `--input=data.txt` or `if=data.txt`.
std::optional<Pattern> after_equals_sign(Pattern pattern) {
  const std::size_t equals = pattern.pieces.empty() ? Bytes::npos : pattern.pieces.front().text.find('=');
  if (equals == Bytes::npos) return std::nullopt;
  pattern.pieces.front().text.erase(0, equals + 1);
  return pattern;
}

}  // namespace

Shipping::Shipping(JobSpec& spec, LocalFiles& files, const std::string& home)
    : spec_(spec), files_(files), outputs_(spec, files) {
  stat(home.c_str(), &home_);
}

void Shipping::add_declared(const Pattern& pattern) {
  for_each_name(pattern, spec_, [&](const Bytes& name) {
    const auto status = files_.examine(name);
    if (!status) throw BadInput("--file {}: there is no such file or directory", cited(name));
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode)) {
      throw BadInput("--file {}: only regular files and directories can be shipped; save it to a file first",
                     cited(name));
    }
    const Bytes place = files_.place_of(name).value_or(base_name(name));
    const auto [claim, is_first] = renamed_.try_emplace(place, name, spec_.mentions.size());
    if (!is_first && claim->second.second != spec_.mentions.size() && !fs::equivalent(name, claim->second.first)) {
      throw BadInput("--file {} and --file {} would both arrive as {}; rename one", cited(claim->second.first),
                     cited(name), cited(place));
    }
    if (pattern.is_literal() && (files_.place_of(name) || S_ISREG(status->st_mode))) everywhere_.push_back(place);
    if (!shipments_.contains(name)) add_tree(name, place, *status);
  });
  spec_.mentions.push_back(pattern);
}

void Shipping::add_tree(const Bytes& name, const Bytes& place, const struct stat& status) {
  const auto is_home = [this](const struct stat& each) {
    return each.st_ino == home_.st_ino && each.st_dev == home_.st_dev;
  };
  if (is_home(status))
    throw BadInput("--file {} is the node's home, which holds its keys; ship single files from it", cited(name));
  shipments_[name];
  if (!place.empty()) add_item(name, name, place, status);
  if (!S_ISDIR(status.st_mode)) return;
  walk(name, [&](const Bytes& path, const struct stat& inner) {
    const Bytes inner_place = place.empty() ? path : place + "/" + path;
    const bool can_travel = S_ISREG(inner.st_mode) || S_ISDIR(inner.st_mode) || S_ISLNK(inner.st_mode);
    // An old output must not pass for a new one.
    if (!can_travel || is_home(inner) || inner_place == others_root ||
        (outputs_.covers(inner_place) && !outputs_.covers(place))) {
      return false;
    }
    add_item(name, name + "/" + path, inner_place, inner);
    return true;
  });
}

void Shipping::add_item(const Bytes& name, Bytes source, Bytes place, const struct stat& status) {
  if (++items_ > limits::files) throw BadInput("a job can ship {} files; pack them into an archive", limits::files);
  if (!is_plain_path(place)) throw BadInput("{} is nested too deep to ship; pack it into an archive", cited(source));
  File file{std::move(place), FileKind::regular, static_cast<std::uint16_t>(status.st_mode & ACCESSPERMS),
            host::to_wall_time(status.st_mtim)};
  if (S_ISDIR(status.st_mode)) {
    file.kind = FileKind::directory;
  } else if (S_ISLNK(status.st_mode)) {
    file.kind = FileKind::link;
    file.content = Content::of(host::read_link(AT_FDCWD, source));
  } else {
    host::check(access(source.c_str(), R_OK), "read", source);
  }
  shipments_[name].push_back({std::move(file), std::move(source)});
}

void Shipping::add_mentioned(const config::Mentions& mentions) {
  for (const Pattern& word : mentions.words) {
    mention(word);
    if (const auto value = after_equals_sign(word)) mention(*value);
  }
  check_unshipped(mentions);
}

void Shipping::note_once(std::string_view kind, const std::string& note) {
  if (noted_.insert(kind).second) say(note);
}

bool Shipping::reaches_tasks(const Bytes& name, const std::optional<Bytes>& place) const {
  return shipments_.contains(name) || (name.starts_with('/') && files_.is_visible(name)) ||
         (place &&
          std::ranges::any_of(everywhere_, [&](const Bytes& each) { return each.empty() || is_within(*place, each); }));
}

// Where a line would work differently in a task's directory than in the user's.
void Shipping::check_unshipped(const config::Mentions& mentions) {
  for (const Pattern& pattern : mentions.read) {
    if (spec_.outputs.empty()) break;
    for_each_name(pattern, spec_, [this](const Bytes& name) {
      const auto place = files_.place_of(name);
      if (!place || !outputs_.covers(*place) || shipments_.contains(name) || !files_.examine(name)) return;
      throw BadInput(
          "the line reads or appends to {0}, but an output is not shipped, so the result would replace it "
          "unread. Add --file {0} (for values: --file {{}}), or remove the old file",
          cited(name));
    });
  }
  if (task_count(spec_) == 0) return;
  for (const Pattern& pattern : mentions.written) {
    const Bytes name = expand(pattern, spec_, Task{1});
    if (name.starts_with('/') && !is_within(name, "/dev") && !files_.place_of(name)) {
      note_once("written",
                sprint("what tasks write to {} does not come back; only files in their own directory do", cited(name)));
    }
  }
  for (const Pattern& pattern : mentions.wildcards) {
    if (noted_.contains("wildcard")) break;
    const Bytes wildcard = expand(pattern, spec_, Task{1});
    const std::vector<Bytes> names = matches_of(wildcard);
    if (!names.empty() && !reaches_tasks(names.front(), files_.place_of(names.front()))) {
      note_once("wildcard", sprint("{} matches files here, which tasks do not see; if they need them, add --file",
                                   cited(wildcard)));
    }
  }
}

void Shipping::mention(const Pattern& pattern) {
  if (std::ranges::find(considered_, pattern) != considered_.end()) return;
  considered_.push_back(pattern);
  bool ships = false;
  for_each_likely_file(pattern, spec_, [&](const Bytes& name) { ships = consider(name) || ships; });
  if (ships) spec_.mentions.push_back(pattern);
}

void Shipping::add_mentioned_by_next_task(const config::Mentions& mentions) {
  std::vector<Bytes> names;
  for (const Pattern& word : mentions.words) {
    for (const Pattern& each : {word, after_equals_sign(word).value_or(Pattern{})}) {
      if (Bytes name = expand(each, spec_, Task{1}); consider(name)) names.push_back(std::move(name));
    }
  }
  spec_.mentions_by_task.push_back(join(names, std::string_view("\0", 1)));
  check_unshipped(mentions);
}

// True if a task that mentions the name is to get its shipment.
bool Shipping::consider(const Bytes& name) {
  if (shipments_.contains(name)) return true;
  const auto status = files_.examine(name);
  if (!status || reaches_tasks(name, std::nullopt)) return false;
  const auto place = files_.place_of(name);
  if (reaches_tasks(name, place) || (place && outputs_.covers(*place))) return false;
  if (S_ISDIR(status->st_mode) && name != "/" && name != "/tmp") {
    note_once("directory",
              sprint("{0} is a directory, and tasks do not see it; if they need it, add --file {0}", cited(name)));
  }
  if (!S_ISREG(status->st_mode)) return false;
  if (!place) {
    throw BadInput(
        "tasks cannot see {}, whose name leads out of the current directory or through `..`. Add --file {} and call it "
        "{} "
        "(for values: --file {{}} and {{/}}), or start each node with --expose {}",
        cited(name), cited(name), cited(base_name(name)),
        cited(fs::absolute(name).lexically_normal().parent_path().native()));
  }
  if (!files_.really_lies_inside(name)) {
    throw BadInput(
        "{} leads through a link out of the current directory; to ship it all the same, add --file {} "
        "(for values: --file {{}})",
        cited(name), cited(name));
  }
  add_item(name, name, *place, *status);
  return true;
}

void Shipping::pack(const host::Folder& folder) {
  std::size_t inlined = 0;
  std::vector<std::string> architectures;
  spec_.shipments.clear();
  for (auto& [name, items] : shipments_) {
    Shipment& shipment = spec_.shipments.emplace_back(name);
    for (Item& item : items) {
      throw_if_interrupted();
      if (item.file.kind == FileKind::regular) {
        const host::Fd source = host::open_at(AT_FDCWD, item.source, O_RDONLY);
        host::ContentWriter writer(folder, std::min(limits::inline_bytes, inline_budget - inlined));
        host::read_pieces(source.get(), [&writer](std::string_view piece) { writer.append(piece); });
        item.file.content = writer.finish();
        inlined += item.file.content.bytes.size();
        if ((item.file.mode & S_IXUSR) != 0) architectures.push_back(architecture_of(source.get()));
      }
      shipment.files.push_back(item.file);
    }
  }
  std::erase(architectures, "");
  require_architecture(architectures);
}

// Programs for several kinds of machine mean that the user has thought of it.
void Shipping::require_architecture(const std::vector<std::string>& found) {
  const bool chosen = std::ranges::find(spec_.required, "arch", &Label::key) != spec_.required.end();
  if (!chosen && !found.empty() && std::ranges::count(found, found.front()) == std::ssize(found)) {
    spec_.required.push_back({"arch", found.front()});
  }
}

}  // namespace potluck::cli
