// The HTML around the figures. It is well-formed XML too. Every argument is plain text unless it says otherwise.
#pragma once

#include "testbed/report/words.hpp"

namespace potluck::testbed {

std::string escaped(std::string_view text);

struct Illustration {
  std::string svg;  // Markup.
  std::string caption;
};

class Page {
 public:
  Page(std::string_view title, std::string_view command);

  void heading(std::string_view text);
  void paragraph(std::string_view text);

  // Neither shows anything for no lines, and both cut a long list short.
  void violations(std::span<const std::string> lines);
  void notes(std::span<const std::string> lines);

  void pairs(const Table& rows, std::string_view css_class);
  void table(const Table& rows, std::size_t text_columns);  // The first row is the heading.
  void figure(const Illustration& illustration);

  std::string html() &&;

 private:
  void notice(std::string_view css_class, std::string_view title, std::span<const std::string> lines);

  std::string html_;
  int figures_ = 0;
};

}  // namespace potluck::testbed
