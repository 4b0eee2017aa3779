// Where a job's values come from.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "protocol/job.hpp"

namespace potluck::config {

// Returns a file's bytes; "-" is standard input.
using FileReader = std::function<Bytes(const std::string& name)>;

bool is_source_marker(std::string_view word);

// `words` start with a marker: ::: or :::+ before values, :::: or ::::+ before files of values.
void append_sources(std::vector<Source>& sources, std::span<const std::string> words, bool nul_separated,
                    const FileReader& read);

// FIRST-LAST or FIRST-LAST:STEP. Leading zeros pad.
Source parse_array(std::string_view text);

// A value a line, however the file was saved; or, if `nul_separated`, exactly the bytes between NULs.
Source parse_value_list(Bytes bytes, bool nul_separated, std::string_view name);

}  // namespace potluck::config
