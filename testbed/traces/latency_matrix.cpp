// Round trips in milliseconds, as a square table in CSV.

#include <csv.h>

#include <algorithm>
#include <map>
#include <memory>

#include "testbed/traces/formats.hpp"

namespace potluck::testbed {
namespace {

using Cells = std::vector<std::string>;

// Commas come last because the other two are chosen in order to leave commas in cells unquoted.
char separator_in(std::string_view line) {
  const std::vector<std::string_view> parts = split(line, '"');
  for (const char separator : {';', '\t'}) {
    for (std::size_t unquoted = 0; unquoted < parts.size(); unquoted += 2) {
      if (parts[unquoted].contains(separator)) return separator;
    }
  }
  return ',';
}

Cells csv_cells(const Records& record, char separator) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> release(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  const auto append = [](void* text, std::size_t size, void* cells) {
    static_cast<Cells*>(cells)->emplace_back(std::string_view(static_cast<const char*>(text), size));
  };
  Cells cells;
  const std::string_view line = record.line();
  if (csv_parse(&parser, line.data(), line.size(), append, nullptr, &cells) != line.size() ||
      csv_fini(&parser, append, nullptr, &cells) != 0) {
    record.spot().fail("a quote is out of place or is not closed");
  }
  return cells;
}

struct MatrixRow {
  Spot spot;
  Cells cells;
  bool ended_in_empty_cells = false;
};

// Without the empty rows and last columns that spreadsheets leave.
std::vector<MatrixRow> matrix_rows(const TraceText& file, char& separator) {
  std::vector<MatrixRow> rows;
  for (Records records(file, "#"); records.next();) {
    if (rows.empty()) separator = separator_in(records.line());
    Cells cells = csv_cells(records, separator);
    const std::size_t written = cells.size();
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (!cells.empty()) rows.push_back({records.spot(), cells, cells.size() < written});
  }
  if (rows.size() < 2) Spot{&file}.fail("needs a row that names the places, and a row of round trips for each");
  return rows;
}

// Takes the header off `rows`. A table of nothing but numbers is given names that count from 1.
MatrixRow take_places(std::vector<MatrixRow>& rows) {
  MatrixRow header = rows.front();
  const bool has_no_corner = rows[1].cells.size() == header.cells.size() + 1;
  if (!has_no_corner && rows.size() == header.cells.size() &&
      std::ranges::all_of(header.cells, [](const std::string& cell) { return parse_real(cell).has_value(); })) {
    for (std::size_t place = 0; place < rows.size(); ++place) {
      header.cells[place] = std::to_string(place + 1);
      rows[place].cells.insert(rows[place].cells.begin(), header.cells[place]);
    }
    return header;
  }
  // A first row with a cell too many is not a missing corner, which would leave as many rows as names.
  if (!has_no_corner || rows.size() != header.cells.size() + 1) header.cells.erase(header.cells.begin());
  rows.erase(rows.begin());
  return header;
}

std::vector<Duration> round_trips_in(MatrixRow& row, std::size_t from, std::size_t places, bool decimal_commas) {
  if (row.ended_in_empty_cells && row.cells.size() == places) row.cells.emplace_back();
  if (row.cells.size() != places + 1) {
    row.spot.fail("{} has {}, not {}", cited(row.cells[0]), counted(row.cells.size() - 1, "round trip"), places);
  }
  std::vector<Duration> trips;
  for (std::size_t to = 0; to < places; ++to) {
    std::string& cell = row.cells[to + 1];
    if (to == from && (cell.empty() || cell == "-")) cell = "0";
    if (decimal_commas) std::ranges::replace(cell, ',', '.');
    trips.push_back(row.spot.duration(row.spot.not_negative(cell, "a round trip"), 1ms, "a round trip"));
  }
  return trips;
}

}  // namespace

Trace parse_latency_matrix(const TraceText& file) {
  char separator = ',';
  std::vector<MatrixRow> rows = matrix_rows(file, separator);
  const MatrixRow header = take_places(rows);
  LatencyMatrix matrix{.places = header.cells};
  std::map<std::string_view, std::size_t> columns;
  for (const std::string& place : matrix.places) {
    if (place.empty()) header.spot.fail("a column has no name");
    if (!columns.try_emplace(place, columns.size()).second) header.spot.fail("{} has two columns", cited(place));
  }
  std::vector<std::vector<Duration>> trips(columns.size());
  for (MatrixRow& row : rows) {
    const auto column = columns.find(row.cells[0]);
    if (column == columns.end()) row.spot.fail("{} has a row but no column", cited(row.cells[0]));
    if (!trips[column->second].empty()) row.spot.fail("{} has two rows", cited(row.cells[0]));
    trips[column->second] = round_trips_in(row, column->second, columns.size(), separator == ';');
  }
  for (std::size_t from = 0; from < trips.size(); ++from) {
    if (trips[from].empty()) header.spot.fail("{} has a column but no row", cited(matrix.places[from]));
    matrix.round_trips.insert(matrix.round_trips.end(), trips[from].begin(), trips[from].end());
  }
  return {"CSV matrix", std::move(matrix)};
}

}  // namespace potluck::testbed
