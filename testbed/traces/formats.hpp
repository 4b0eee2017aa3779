// One reader for each format, and tests of whether a file's first record is in it.
#pragma once

#include "testbed/traces/readers.hpp"
#include "testbed/traces/trace_text.hpp"

namespace potluck::testbed {

bool starts_job_log(const Records& first);
bool starts_avt(const Records& first);
bool starts_fta(const Records& first);

Trace parse_job_log(const TraceText& file);
Trace parse_wfformat(const TraceText& file);
Trace parse_dax(const TraceText& file);
Trace parse_avt(const TraceText& file);
Trace parse_fta(const TraceText& file);
Trace parse_latency_matrix(const TraceText& file);

}  // namespace potluck::testbed
