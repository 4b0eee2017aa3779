#include "testbed/pages/markup.hpp"

#include <algorithm>

#include "protocol/text.hpp"

namespace potluck::testbed {
namespace {

constexpr std::size_t most_notice_lines = 20;

constexpr std::string_view style_sheet = R"(
body{max-width:900px;margin:2em auto;padding:0 1em;background:#fff;color:#111;font:15px/1.45 Helvetica,Arial,sans-serif}
h1{font-size:1.6em;margin:0 0 .4em}
h2{font-size:1.15em;margin:1.8em 0 .6em;break-after:avoid}
h1,p,li,pre,figcaption,.summary td{overflow-wrap:anywhere}
pre{padding:.6em .8em;background:#f4f4f4;white-space:pre-wrap;font-size:13px}
section{margin:1em 0;padding:.6em 1em;border-left:6px solid}
section h2{margin:0}
section ul{margin:.3em 0;padding-left:1.2em}
.violations{border-color:#b3200e;background:#fdecea}
.notes{border-color:#e69f00;background:#fff7e3}
table{border-collapse:collapse;font-size:14px}
th,td{padding:.15em 1.2em .15em 0;text-align:left;vertical-align:top}
th{white-space:nowrap}
.measures{columns:3 260px;column-gap:2.5em}
.measures table{width:100%;font-size:13px}
.measures th{font-weight:normal}
.measures td,.results .number{padding-right:0;text-align:right;white-space:nowrap}
.measures tr{border-bottom:1px solid #e4e4e4;break-inside:avoid}
.results{overflow-x:auto}
.results table{min-width:100%;border-block:2px solid;font-size:13px}
.results th{border-bottom:1px solid;white-space:normal;vertical-align:bottom}
.results th,.results td{padding:.25em .6em}
.results .number{padding-left:1em}
figure{margin:1em 0 2em;break-inside:avoid}
svg{max-width:100%;height:auto}
figcaption{font-size:14px}
figcaption a{color:#0072b2;white-space:nowrap}
@media print{body{margin:0}figcaption a{display:none}.results{overflow:visible}.results table{font-size:9px}}
)";

// The links are made here so that none is left dead where scripts are off.
constexpr std::string_view saving_script = R"(
document.querySelectorAll('figure').forEach(function (figure, index) {
  const link = figure.querySelector('figcaption').appendChild(document.createElement('a'));
  const svg = new XMLSerializer().serializeToString(figure.querySelector('svg'));
  link.href = URL.createObjectURL(new Blob([svg], {type: 'image/svg+xml'}));
  link.download = 'figure-' + (index + 1) + '.svg';
  link.textContent = 'Save as SVG';
});
)";

}  // namespace

std::string escaped(std::string_view text) {
  constexpr std::string_view special = "<>&\"'";
  std::string markup;
  for (const char letter : printable(text)) {
    special.contains(letter) ? markup += sprint("&#{};", static_cast<int>(letter)) : markup += letter;
  }
  return markup;
}

Page::Page(std::string_view title, std::string_view command)
    : html_(sprint("<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>"
                   "<meta name='viewport' content='width=device-width,initial-scale=1'/>"
                   "<title>{0}</title><style>{1}</style></head>\n<body><h1>{0}</h1><pre>{2}</pre>\n",
                   escaped(title), style_sheet, escaped(command))) {}

void Page::heading(std::string_view text) { html_ += sprint("<h2>{}</h2>\n", escaped(text)); }
void Page::paragraph(std::string_view text) { html_ += sprint("<p>{}</p>\n", escaped(text)); }

void Page::violations(std::span<const std::string> lines) {
  notice("violations", "Guarantees broken: " + counted(lines.size(), "violation"), lines);
}

void Page::notes(std::span<const std::string> lines) { notice("notes", "Notes", lines); }

void Page::notice(std::string_view css_class, std::string_view title, std::span<const std::string> lines) {
  if (lines.empty()) return;
  const std::size_t shown = std::min(lines.size(), most_notice_lines);
  html_ += sprint("<section class='{}'><h2>{}</h2><ul>", css_class, title);
  for (const std::string& line : lines.first(shown)) html_ += sprint("<li>{}</li>\n", escaped(line));
  if (shown < lines.size()) html_ += sprint("<li>and {} more</li>", lines.size() - shown);
  html_ += "</ul></section>\n";
}

void Page::pairs(const Table& rows, std::string_view css_class) {
  html_ += sprint("<div class='{}'><table>", css_class);
  for (const auto& row : rows)
    html_ += sprint("<tr><th>{}</th><td>{}</td></tr>\n", escaped(row.at(0)), escaped(row.at(1)));
  html_ += "</table></div>\n";
}

void Page::table(const Table& rows, std::size_t text_columns) {
  html_ += "<div class='results'><table>";
  for (const auto& row : rows) {
    html_ += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      html_ += sprint("<{0}{1}>{2}</{0}>", &row == &rows.front() ? "th" : "td",
                      column < text_columns ? "" : " class='number'", escaped(row[column]));
    }
    html_ += "</tr>\n";
  }
  html_ += "</table></div>\n";
}

void Page::figure(const Illustration& illustration) {
  html_ += sprint("<figure>{}<figcaption><b>Figure {}.</b> {} </figcaption></figure>\n", illustration.svg, ++figures_,
                  escaped(illustration.caption));
}

std::string Page::html() && { return std::move(html_) + sprint("<script>{}</script></body></html>\n", saving_script); }

}  // namespace potluck::testbed
