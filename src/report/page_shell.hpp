// The files of viewer/ as one page, which cmake/Viewer.cmake makes. The data goes between.
#pragma once

#include <string_view>

namespace cairn::report {

extern const std::string_view page_before_data;
extern const std::string_view page_after_data;

}  // namespace cairn::report
