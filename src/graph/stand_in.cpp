#include "graph/stand_in.h"

#include <algorithm>
#include <array>

#include "graph/message.h"

namespace nnferry {

void expect_no_pointer(std::string_view content) {
  require(!content.starts_with("version https://git-lfs"),
          "it is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`");
}

void expect_no_stand_in(std::string_view content) {
  constexpr std::array kTags{"<!DOC", "<!doc", "<html", "<HTML", "<?xml"};
  expect_no_pointer(content);
  content.remove_prefix(std::min(content.find_first_not_of(" \t\r\n\xef\xbb\xbf"), content.size()));
  require(std::ranges::none_of(kTags, [&](const char* tag) { return content.starts_with(tag); }),
          "it is a web page or other markup, not the file itself; download the raw file instead");
}

}  // namespace nnferry
